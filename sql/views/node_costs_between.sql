-- The rows of node_costs_daily, counting only the time from start to stop.
--
-- visibility: public
create macro node_costs_between(start, stop) as table
select
    day, cluster, node_uid, node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id, is_virtual,
    counted_from, possibly_until, hours_min, hours, cost, currency, source, unpriced_hours
from node_costs_daily_within(utc(start), utc(stop))
