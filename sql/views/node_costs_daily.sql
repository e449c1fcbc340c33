-- One row per node, UTC day and currency: what it cost, by the bill if that has the day, else by the prices.
-- node_costs_between(start, stop) reads a range faster.
--
-- day: The UTC day.
-- zone: The node's last zone, or unknown.
-- pool: The node's last pool, or unknown.
-- instance_type: The node's last machine type, or unknown.
-- capacity_type: spot, on-demand, reserved or unknown, when last seen.
-- hours: How long it existed on that day, as in node_hours_daily.
-- cost: Its EffectiveCost in the bill, or its hours times its price. NULL if it has neither.
-- currency: The currency's code, or NULL with no cost. Group by it whenever you add costs.
-- source: billed, estimated or unknown.
-- unpriced_hours: The hours that cost leaves out: all of them if it is unknown, and those of a billed day that no charge covers.
create view node_costs_daily as
select
    day, cluster, node_uid, node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id, is_virtual,
    hours, cost, currency, source, unpriced_hours
from node_costs_between('0001-01-01', '9999-01-01')
