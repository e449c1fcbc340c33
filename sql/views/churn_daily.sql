-- One row per UTC day, cluster, pool and capacity type in which nodes came or went. A lower bound: polling misses
-- short-lived nodes. Nodes that came or went with their cluster's record are not churn.
--
-- day: The UTC day.
-- pool: The nodes' last pool, or unknown.
-- capacity_type: spot, on-demand, reserved or unknown.
-- added: Nodes created that day, less the virtual ones.
-- removed: Nodes first missed that day, less the virtual ones.
-- median_lifetime_hours: The median lifetime of the removed nodes.
-- interrupted: Those of the removed nodes that were last seen with an interruption taint.
-- virtual_added: Virtual nodes created that day.
-- virtual_removed: Virtual nodes first missed that day.
create view churn_daily as
select
    day,
    cluster,
    pool,
    capacity_type,
    count(*) filter (is_birth and not is_virtual) as added,
    count(*) filter (not is_birth and not is_virtual) as removed,
    round(median(lifetime_hours) filter (not is_birth and not is_virtual), 7) as median_lifetime_hours,
    count(*) filter (not is_birth and not is_virtual and removal_hint = 'interruption') as interrupted,
    count(*) filter (is_birth and is_virtual) as virtual_added,
    count(*) filter (not is_birth and is_virtual) as virtual_removed
from node_moves()
group by day, cluster, pool, capacity_type
