-- One row per UTC day, cluster, pool and capacity type in which nodes came or went. A lower bound: polling misses
-- short-lived nodes. Nodes that came or went with their cluster's record are not churn.
--
-- grain: day cluster pool capacity_type
-- inputs: Node
-- time: day
-- current: with each load
--
-- pool: The nodes' pool when first seen, or for the removed ones when last seen, or unknown.
-- added: Nodes created that day, less the virtual ones.
-- removed: Nodes first missed that day, less the virtual ones.
-- median_lifetime_hours: The median lifetime of the removed nodes.
-- interrupted: Those of the removed nodes that were last seen with an interruption taint.
-- virtual_added: Virtual nodes created that day.
-- virtual_removed: Virtual nodes first missed that day.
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
from node_moves(start, stop)
where moved_at < stop
group by day, cluster, pool, capacity_type
