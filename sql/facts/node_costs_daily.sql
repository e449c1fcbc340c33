-- One row per node, UTC day and currency: what it cost, by the bill if that has the day, else by the prices.
-- A node whose pool, type or place changed has a row for each.
--
-- grain: day cluster node_uid node_name provider region zone pool instance_type capacity_type instance_id is_virtual currency
-- inputs: Node bill_charges prices
-- time: day
--
-- hours: How long it existed on that day, as in node_hours_daily.
-- cost: Its EffectiveCost in the bill, or its hours times its price. NULL if it has neither.
-- currency: The currency's code, or NULL with no cost. Group by it whenever you add costs.
-- source: billed, estimated or unknown.
-- unpriced_hours: The hours that cost leaves out: all of them if it is unknown, those of a billed day that no charge covers, and in an estimate those in which the machine was switched off.
-- hours_min: Its hours until the last observation with the node.
select
    day, cluster, node_uid, node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id, is_virtual,
    hours, cost, currency, source, unpriced_hours, hours_min, counted_from, surely_until, possibly_until
from node_costs(start, stop)
