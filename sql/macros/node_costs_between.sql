-- The rows of node_costs_daily from start to stop, with the time that each stands for: counted_from to possibly_until.
create macro node_costs_between(start, stop) as table
with node_days as materialized (
    select
        day, cluster, node_uid, node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id, is_virtual,
        min(s.counted_from) as counted_from,
        max(s.possibly_until) as possibly_until,
        sum(hours_between(s.counted_from, s.surely_until)) as hours_min,
        sum(hours_between(s.counted_from, s.surely_until) + hours_between(s.counted_from, s.possibly_until)) / 2 as hours
    from node_spans_between(start, stop) as s
    group by all
),

-- A correction alone is not what a day cost, and neither are charges whose cost is unknown.
billed as (
    from (
        select day, cluster, node_uid, currency, sum(cost) as cost,
            sum(hours) filter (cost is not null and not is_correction) as billed_hours,
            sum(hours) filter (cost is null) as unknown_hours
        from node_charges_between(start, stop)
        group by all
    )
    qualify cost is not null and count(billed_hours) over (partition by day, cluster, node_uid) > 0
),

-- The price that names the most wins, and then the latest.
priced as (
    select d.*, p.hourly_price, p.currency
    from (select distinct day, instance_type, coalesce(region, 'unknown') as region, capacity_type from node_days) as d
    join prices as p on p.instance_type = lower(d.instance_type)
    where coalesce(p.region = lower(d.region), true) and coalesce(p.capacity_type = d.capacity_type, true)
        and coalesce(utc_day(p.starts_at) <= d.day, true)
    qualify row_number() over (
        partition by d.day, d.instance_type, d.region, d.capacity_type
        order by p.capacity_type is null, p.region is null, p.starts_at desc nulls last
    ) = 1
)

select
    d.*,
    round(coalesce(b.cost, d.hours * p.hourly_price), 9) as cost,
    coalesce(b.currency, p.currency) as currency,
    case when b.cost is not null then 'billed' when p.hourly_price is not null then 'estimated' else 'unknown' end as source,
    case
        when b.cost is not null then
            round(greatest(d.hours_min - b.billed_hours, least(coalesce(b.unknown_hours, 0), d.hours)), 6)
        when p.hourly_price is null then d.hours
        else 0
    end as unpriced_hours
from node_days as d
left join billed as b using (day, cluster, node_uid)
left join (from priced where hourly_price is not null) as p
    on p.day = d.day and p.instance_type = d.instance_type and p.region = coalesce(d.region, 'unknown')
    and p.capacity_type = d.capacity_type and not d.is_virtual
