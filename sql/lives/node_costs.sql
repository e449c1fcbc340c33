-- The rows of node_costs_daily for the time from start to stop, with the variant of node_spans.
create macro node_costs(start, stop) as table
with spans as materialized (
    select
        day, cluster, node_uid, node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id, is_virtual,
        variant, counted_from, surely_until, possibly_until
    from node_spans(start, stop)
),

node_days as materialized (
    select
        * exclude (counted_from, surely_until, possibly_until),
        min(s.counted_from) as counted_from,
        max(s.surely_until) as surely_until,
        max(s.possibly_until) as possibly_until,
        sum(hours_between(s.counted_from, s.surely_until)) as hours_min,
        sum(node_hours(s.counted_from, s.surely_until, s.possibly_until)) as hours
    from spans as s
    group by all
),

-- A machine that is switched off keeps its Node, and does not cost what a running one does.
stopped as (
    select day, cluster, node_uid, variant,
        sum(node_hours(counted_from, surely_until, possibly_until, since := valid_from, until := valid_to)) as off_hours
    from spans
    join (
        from taints_history where removal_hint(key) = 'shutdown' and (valid_to is null or valid_to > start)
    ) using (cluster, node_uid)
    group by all
),

-- A correction alone is not what a day cost, and neither are charges whose cost is unknown.
billed as (
    from (
        select day, cluster, node_uid, variant, currency, sum(cost * part) as cost,
            sum(hours_between(billed_from, billed_to) * part) filter (cost is not null and not is_correction) as billed_hours,
            sum(hours_between(billed_from, billed_to) * part) filter (cost is null) as unknown_hours
        from (
            select *, share_within(billed_from, billed_to, counted_from, possibly_until) as part
            from node_charges(start, stop)
            join spans using (day, cluster, node_uid)
        )
        where part > 0
        group by all
    )
    qualify cost is not null and count(billed_hours) over (partition by day, cluster, node_uid, variant) > 0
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
),

running as (
    select *, greatest(hours - coalesce(off_hours, 0), 0) as running_hours
    from node_days
    left join stopped using (day, cluster, node_uid, variant)
)

select
    d.* exclude (off_hours, running_hours),
    round(coalesce(b.cost, running_hours * p.hourly_price), 9) as cost,
    coalesce(b.currency, p.currency) as currency,
    case when b.cost is not null then 'billed' when p.hourly_price is not null then 'estimated' else 'unknown' end as source,
    case
        when b.cost is not null then
            round(greatest(d.hours_min - b.billed_hours, least(coalesce(b.unknown_hours, 0), d.hours)), 6)
        when p.hourly_price is null then d.hours
        else d.hours - running_hours
    end as unpriced_hours
from running as d
left join billed as b using (day, cluster, node_uid, variant)
left join (from priced where hourly_price is not null) as p
    on p.day = d.day and p.instance_type = d.instance_type and p.region = coalesce(d.region, 'unknown')
    and p.capacity_type = d.capacity_type and not d.is_virtual and (running_hours > 1e-9 or d.hours = 0)
