-- What did the nodes cost, and who asked for them?
--
-- range: 30d
-- has: day node_name pool zone instance_type capacity_type
-- groups: namespace workload workload_kind
-- day: day
-- by: cluster pool capacity_type
-- sources: node_costs_daily workload_costs_daily workload_costs
-- needs: Pod(namespace,workload,workload_kind)
-- note: The cost leaves out unpriced_hours. To price them, run "nodeledger import-bill", or set prices and run "nodeledger load".
with chosen as (
    select $calendar *, share_of_hours(counted_from, surely_until, possibly_until, scope_from, scope_to) as in_scope
    from $source
    $join_scope
),

summed as (
    select $by currency,
        sum(cost * in_scope)::decimal(38, 9) as exact,
        case when min(source) = max(source) then min(source) else 'mixed' end as sources,
        sum(unpriced_hours * in_scope) as unpriced,
        bool_or(is_stale) as is_stale
    from chosen
    where in_scope > 0
    group by all
)

-- Rounding the running total makes the rows add up to the same cent, however they are grouped.
select $by
    (round(sum(exact) over so_far, 2) - round(sum(exact) over so_far - exact, 2))::double as cost,
    currency,
    sources as source,
    round(unpriced, 2) as unpriced_hours,
    is_stale
from summed
window so_far as (partition by currency order by $by currency rows unbounded preceding)
order by $by currency
