-- What did the nodes cost, and who asked for them?
--
-- range: 30d
-- has: day node_name pool zone instance_type capacity_type
-- groups: namespace workload workload_kind
-- day: day
-- by: cluster pool capacity_type
-- sources: node_costs_daily workload_costs_daily workload_costs
-- needs: Pod(workloads) Namespace(namespace_labels)
-- note: The cost leaves out unpriced_hours. To price them, run "nodeledger import-bill", or set prices and run "nodeledger load".
with chosen as not materialized (
    select $calendar $workload_labels *, $is_wanted_workload as is_wanted_workload,
        share_of_hours(counted_from, surely_until, possibly_until, scope_from, scope_to) as in_scope,
        namespace not in ('(idle)', '(unknown)') as is_workload,
        is_workload and list_contains($share_namespaces::varchar[], namespace) as is_of_shared_namespace,
        abs(coalesce(cost, hours)) * in_scope as size
    from $workload_source
    $join_scope
    where in_scope > 0
),

-- Where a pool has only the shared namespaces, they keep their own cost, and take its idle cost.
sides as (
    select *,
        sum(size) filter (is_workload and not is_of_shared_namespace) over of_pool > 0 as has_others,
        case when is_workload and not (is_of_shared_namespace and has_others is true) then size else 0 end as taking,
        case
            when namespace = '(idle)' then $share_idle and sum(size) filter (is_workload) over of_pool > 0
            else is_of_shared_namespace and has_others
        end is true as is_given
    from chosen
    window of_pool as (partition by day, cluster, pool, currency)
),

parts as (
    select $by currency, cost * in_scope as own_cost, unpriced_hours * in_scope as own_unpriced, source, is_stale, is_wanted_workload
    from chosen
    where not $is_sharing
    union all
    select $by currency,
        cost * in_scope + coalesce(sum(cost * in_scope) filter (is_given) over of_pool * taking / nullif(sum(taking) over of_pool, 0), 0),
        unpriced_hours * in_scope
            + coalesce(sum(unpriced_hours * in_scope) filter (is_given) over of_pool * taking / nullif(sum(taking) over of_pool, 0), 0),
        case
            when taking > 0 and (min(source) filter (is_given) over of_pool <> source or max(source) filter (is_given) over of_pool <> source)
                then 'mixed'
            else source
        end,
        is_stale, is_wanted_workload
    from sides
    where $is_sharing
    window of_pool as (partition by day, cluster, pool, currency)
    qualify not is_given
),

summed as (
    select $by currency,
        sum(own_cost)::decimal(38, 9) as exact,
        case when min(source) = max(source) then min(source) else 'mixed' end as sources,
        sum(own_unpriced) as unpriced,
        bool_or(is_stale) as is_stale
    from parts
    where is_wanted_workload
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
