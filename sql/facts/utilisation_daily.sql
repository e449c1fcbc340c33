-- One row per version of a machine and UTC day: what pods could request there, and what they did. The amounts are times
-- hours, so add them up and then divide. They are NULL where pods are not known.
--
-- grain: day cluster node_uid counted_from
-- inputs: Node Pod Namespace
-- time: day
select
    day, cluster, node_uid, node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id,
    counted_from, surely_until, possibly_until,
    round(sum(columns('^hours$|^known_hours$|_allocatable_')), 9),
    round(coalesce(sum(columns('_requested_')), case when sum(r.known_hours) > 0 then 0 end), 9)
from node_requests(start, stop) as r
group by all
