-- One row per imported period and currency: what it holds, and how much of that falls to nodes.
with imported as (
    select unnest($accounts) as billing_account, unnest($periods::timestamptz[]) as billing_period
),

matched as (
    select
        billing_account, billing_period, currency,
        sum(cost) as matched_cost,
        count(distinct (cluster, node_uid)) as matched_nodes
    from node_charges_between($start, $stop)
    group by all
)

select bills.*, coalesce(matched_cost, 0), coalesce(matched_nodes, 0)
from bills
semi join imported using (billing_account, billing_period)
left join matched using (billing_account, billing_period, currency)
order by billing_account, billing_period, currency
