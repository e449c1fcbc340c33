-- Where did the GPU hours go, and what did each part cost?
--
-- range: 30d
-- by: cluster pool
-- has: day node_name pool zone instance_type capacity_type
-- groups: namespace workload workload_kind
-- day: day
-- needs: Pod Namespace(namespace_labels)
-- note: Allocated is what pods asked for, and not what they used. It is unknown without extra_kinds = ["Pod"], or for DRA without ResourceClaims. Costs are those of the whole machines.
with pieces as (
    select *, unnest(utc_midnights(greatest(since, counted_from), least(until, possibly_until))) as midnight
    from $node_hours
    join gpu_uses($start, $stop) using (cluster, node_uid)
    where since < possibly_until and counted_from < until
),

rates as (
    select cluster, node_uid, epoch_us(day::timestamp) as midnight, min(currency) as priced_in, sum(cost) / nullif(sum(hours), 0) as hourly,
        sum(unpriced_hours) / nullif(sum(hours), 0) as unpriced_part
    from node_costs_daily_within($start, $stop)
    group by all
    having count(distinct currency) = 1
),

priced as materialized (
    select *, row_number() over () as piece, coalesce(priced_in, min(priced_in) over (partition by $common null::int)) as currency,
        greatest(since, counted_from, make_timestamptz(midnight)) as piece_from,
        least(until, possibly_until, make_timestamptz(midnight + 86400000000)) as piece_to,
        node_hours(
            counted_from, surely_until, possibly_until,
            since := greatest(since, make_timestamptz(midnight)), until := least(until, make_timestamptz(midnight + 86400000000))
        ) as spent
    from pieces
    left join rates using (cluster, node_uid, midnight)
),

-- The allocated cards go to those who held some, by how many and for how long.
held as materialized (
    select piece, namespace, workload_kind, workload, pod_labels, namespace_labels, amount / sum(amount) over (partition by piece) as share
    from (
        select *, (cards + coalesce(requested * cards_per_request, 0)) * share_within(piece_from, piece_to, h.valid_from, coalesce(h.valid_to, piece_to)) as amount
        from (
            select *, unnest(utc_midnights(greatest(valid_from, $start), least(valid_to, $stop))) as midnight
            from gpu_holders($start, $stop)
            where $is_of_workloads
        ) as h
        join (from priced where allocated > 0) using (cluster, node_name, midnight)
    )
    where amount > 0
),

-- What is allocated to nobody that can be named is with (unknown).
parts as (
    select piece, total as cards, allocated, idle, broken, cordoned, starting, "unknown" from priced where not $is_of_workloads
    union all by name
    select held.* exclude (share), allocated * share as allocated, allocated * share as cards from held join priced using (piece)
    union all by name
    select piece, '(idle)' as namespace, idle + broken + cordoned + starting as cards, idle, broken, cordoned, starting
    from priced
    where $is_of_workloads and cards > 0
    union all by name
    select piece, '(unknown)' as namespace, "unknown", case when is_held then 0 else allocated end as unheld,
        unheld as allocated, "unknown" + unheld as cards
    from priced
    left join (select distinct piece, true as is_held from held) using (piece)
    where $is_of_workloads and coalesce(cards > 0, true)
),

chosen as (
    select $workload_labels *
    from (
        select priced.* exclude (allocated, idle, broken, cordoned, starting, "unknown"),
            namespace, coalesce(workload_kind, namespace) as workload_kind, coalesce(workload, namespace) as workload, pod_labels,
            namespace_labels, cards, coalesce(parts.allocated, 0 * total) as allocated, coalesce(parts.idle, 0 * total) as idle,
            coalesce(parts.broken, 0 * total) as broken, coalesce(parts.cordoned, 0 * total) as cordoned,
            coalesce(parts.starting, 0 * total) as starting, coalesce(parts."unknown", 0 * total) as "unknown"
        from parts
        join priced using (piece)
    )
    where $is_wanted_workload
),

summed as (
    select $by currency,
        [sum(spent * allocated), sum(spent * idle), sum(spent * broken), sum(spent * cordoned), sum(spent * starting), sum(spent * "unknown")]
            as exact_hours,
        [
            sum(spent * hourly * allocated / total), sum(spent * hourly * idle / total), sum(spent * hourly * broken / total),
            sum(spent * hourly * cordoned / total), sum(spent * hourly * starting / total), sum(spent * hourly * "unknown" / total)
        ] as exact_costs,
        coalesce(sum(spent * cards * coalesce(unpriced_part, 1)), 0) as unpriced,
        coalesce(sum(spent) filter (total is null), 0) as uncounted,
        bool_or(is_stale) as is_stale
    from chosen
    group by all
    having count(*) > 0
),

rounded as (
    select *, rounded_parts(exact_hours, hours_before) as h, rounded_parts(exact_costs, cost_before) as c
    from (
        select *, coalesce(sum(list_sum(exact_hours)) over above, 0) as hours_before, coalesce(sum(list_sum(exact_costs)) over above, 0) as cost_before
        from summed
        window above as (partition by currency order by $by currency rows between unbounded preceding and 1 preceding)
    )
)

select $by
    round(list_sum(h), 2) as total,
    h[1] as allocated, h[2] as idle, h[3] as broken, h[4] as cordoned, h[5] as starting, h[6] as "unknown",
    round(list_sum(c), 2) as total_cost,
    c[1] as allocated_cost, c[2] as idle_cost, c[3] as broken_cost, c[4] as cordoned_cost, c[5] as starting_cost, c[6] as unknown_cost,
    currency,
    round(unpriced, 2) as unpriced_gpu_hours,
    round(uncounted, 2) as unknown_gpu_node_hours,
    is_stale
from rounded
order by $order currency
