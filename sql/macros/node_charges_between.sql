-- One row per charge, node and UTC day from start to stop: the node's part of the charge, and the hours that it covers.
-- A charge is shared among the nodes that its instance was during its period, by how long each existed in it.
create macro node_charges_between(start, stop) as table
with stays as (
    select
        cluster, node_uid, instance_key, s.counted_from, s.possibly_until,
        -- A charge also pays for the time before the record starts, and after its last observation.
        least(s.counted_from, case when s.counted_from = l.started_at then l.created_at end) as existed_from,
        case
            when l.gone_at is null and s.possibly_until = l.last_seen_at then utc('9999-01-01')
            else s.possibly_until
        end as existed_to
    from node_spans_between('0001-01-01', '9999-01-01', by_day := false) as s
    join node_lifetimes as l using (cluster, node_uid)
    join node_bill_keys using (cluster, node_uid)
),

-- Times are in microseconds from here on.
overlapping as (
    select
        cluster, node_uid, billing_account, billing_period, currency, is_correction, counted_from, possibly_until,
        epoch_us(greatest(starts_at, existed_from)) as low,
        epoch_us(least(ends_at, existed_to)) as high,
        cost / sum(epoch_us(least(ends_at, existed_to)) - epoch_us(greatest(starts_at, existed_from))) over (
            partition by charge
        ) as rate
    from (select *, row_number() over () as charge from bill_charges where starts_at <= utc(stop) and ends_at > utc(start))
    join stays using (instance_key)
    where greatest(starts_at, existed_from) < least(ends_at, existed_to)
),

days as (
    select *, unnest(range(low // 86400000000, (high - 1) // 86400000000 + 1)) * 86400000000 as midnight
    from overlapping
),

pieces as (
    select
        *,
        greatest(low, midnight) as first_us,
        least(high, midnight + 86400000000) as last_us,
        greatest(make_timestamptz(first_us), counted_from) as billed_from,
        least(make_timestamptz(last_us), possibly_until) as billed_to
    from days
)

select
    make_timestamp(midnight)::date as day, cluster, node_uid, billing_account, billing_period, currency,
    rate * (last_us - first_us) * share_within(billed_from, billed_to, utc(start), utc(stop)) as cost,
    hours_between(greatest(billed_from, utc(start)), least(billed_to, utc(stop))) as hours,
    coalesce(is_correction, false) as is_correction
from pieces
where (billed_from < billed_to or (counted_from = possibly_until and billed_from = billed_to and epoch_us(billed_to) < last_us))
    and share_within(billed_from, billed_to, utc(start), utc(stop)) > 0
