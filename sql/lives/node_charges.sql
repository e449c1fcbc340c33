-- One row per instance's charge period, node and UTC day that touches start to stop, with the node's part of the cost.
-- An instance's rows for one period are added up first, or its hours would count once for each.
create macro node_charges(start, stop) as table
with summed as (
    select billing_account, billing_period, currency, instance_key, starts_at, ends_at,
        coalesce(is_correction, false) as is_correction, sum(cost::decimal(38, 12))::double as cost
    from bill_charges
    where starts_at <= stop and ends_at > start and instance_key in (select instance_key from bill_keys('nodes_history'))
    group by billing_account, billing_period, currency, instance_key, starts_at, ends_at, 7, bill_charges.cost is null
)

select * exclude (share) replace (cost * share as cost)
from shared_charges('summed')
