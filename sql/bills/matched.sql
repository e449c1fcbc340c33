-- One row per billing period and currency: how much of its cost from start to stop falls to nodes, and to how many.
select billing_account, billing_period, currency, coalesce(sum(cost), 0), count(distinct (cluster, node_uid))
from node_charges_between($start, $stop)
group by all
