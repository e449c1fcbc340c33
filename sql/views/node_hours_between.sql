-- The rows of node_hours_daily, counting only the hours from start to stop. Without `by_day`, a node's hours all fall
-- on its first day.
--
-- visibility: public
create macro node_hours_between(start, stop, by_day := true) as table
select
    min(day) as day,
    cluster, node_uid, node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id, is_virtual,
    sum(columns('hours'))
from node_hours_daily_within(utc(start), utc(stop)) as daily
group by
    case when by_day then daily.day end,
    cluster, node_uid, node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id, is_virtual
