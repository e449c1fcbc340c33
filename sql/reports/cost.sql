-- What did the nodes cost, and who asked for them?
--
-- range: 30d
-- groups: cluster pool provider region zone instance_type capacity_type instance_id day month namespace workload workload_kind
-- by: cluster pool capacity_type
-- needs: Pod(namespace,workload,workload_kind)
-- note: The cost leaves out unpriced_hours. To price them, run "nodeledger import-bill", or set prices and run "nodeledger load".
with costs as (
    from node_costs_between($start, $stop)
    where not list_has_any($groups, ['namespace', 'workload', 'workload_kind'])
    union all by name
    from workload_costs_between($start, $stop)
    where list_has_any($groups, ['namespace', 'workload', 'workload_kind'])
),

chosen as (
    select
        * replace (
            coalesce(provider, 'unknown') as provider,
            coalesce(region, 'unknown') as region,
            coalesce(instance_id, 'unknown') as instance_id
        ),
        strftime(day, '%Y-%m') as month,
        share_within(counted_from, possibly_until, scope_from, scope_to) as in_scope
    from costs
    join $node_scope using (cluster, node_uid)
    where share_within(counted_from, possibly_until, scope_from, scope_to) > 0
),

summed as (
    select $by currency,
        sum(cost * in_scope)::decimal(38, 9) as exact,
        case when min(source) = max(source) then min(source) else 'mixed' end as sources,
        sum(unpriced_hours * in_scope) as unpriced,
        bool_or(is_stale) as is_stale
    from chosen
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
