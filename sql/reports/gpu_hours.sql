-- Where did the GPU hours go, and what did each part cost?
--
-- range: 30d
-- by: cluster pool
-- has: day node_name pool zone instance_type capacity_type
-- day: day
-- needs: Pod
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

priced as (
    select *, coalesce(priced_in, min(priced_in) over (partition by $by null::int)) as currency,
        node_hours(
            counted_from, surely_until, possibly_until,
            since := greatest(since, make_timestamptz(midnight)), until := least(until, make_timestamptz(midnight + 86400000000))
        ) as spent
    from pieces
    left join rates using (cluster, node_uid, midnight)
),

summed as (
    select $by currency,
        [sum(spent * allocated), sum(spent * idle), sum(spent * broken), sum(spent * cordoned), sum(spent * starting), sum(spent * "unknown")]
            as exact_hours,
        [
            sum(spent * hourly * allocated / total), sum(spent * hourly * idle / total), sum(spent * hourly * broken / total),
            sum(spent * hourly * cordoned / total), sum(spent * hourly * starting / total), sum(spent * hourly * "unknown" / total)
        ] as exact_costs,
        coalesce(sum(spent * total * coalesce(unpriced_part, 1)), 0) as unpriced,
        coalesce(sum(spent) filter (total is null), 0) as uncounted,
        bool_or(is_stale) as is_stale
    from priced
    group by all
    having count(*) > 0
),

rounded as (
    select *, rounded_parts(exact_hours) as h, rounded_parts(exact_costs) as c from summed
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
