-- One row per billing period and currency: how much of its cost from start to stop falls to nodes, and to how many.
select billing_account, billing_period, currency, coalesce(sum(cost * part), 0), count(distinct (cluster, node_uid))
from (select *, share_within(billed_from, billed_to, $start, $stop) as part from node_charges($start, $stop))
where part > 0
group by all
