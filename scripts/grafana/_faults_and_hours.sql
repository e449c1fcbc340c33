-- The rules of the report reliability, over the copy. It ends in `parts`, whose hours and faults add up over any group.
with spans as (
    select day, cluster, node_uid, node_name, greatest(counted_from, @start) as low, least(surely_until, @stop) as sure,
        least(possibly_until, @stop) as high
    from ${schema}.utilisation_daily as spans
    where @is_chosen and @is_day_in_range and counted_from < @stop and possibly_until > @start
        and exists (
            select from ${schema}.nodes_history as n
            where n.cluster = spans.cluster and n.node_uid = spans.node_uid and ready_status is not null
                and coalesce(valid_to >= @start, true)
        )
),

watched as (
    select cluster, coalesce(ended_at, 'infinity') as until, greatest(
        started_at,
        (select max(value::timestamptz) from ${schema}.settings where name in ('horizon', 'lost', 'lost_open') and key = 'conditions')
    ) as since
    from ${schema}.coverage
    where state = 'observed' and started_at <= @stop and coalesce(ended_at >= @start, true)
),

-- The hours of a node that was removed already end midway.
faults as (
    select cluster, node_uid, started_at, case when ended_by is distinct from 'removed' then ended_at end as down_until
    from ${schema}.node_faults
    where planned is null and started_at <= @stop and coalesce(ended_at >= @start, true)
),

observed as (
    select day, cluster, node_uid, node_name, greatest(low, since) as low, least(sure, until) as sure, least(high, until) as high
    from spans
    join watched using (cluster)
    where since <= until and since <= high and low <= until
),

begun as (
    select distinct on (cluster, node_uid, started_at) day, cluster, node_uid, node_name,
        exists (select from watched where watched.cluster = spans.cluster and started_at between since and until) as is_rated
    from spans
    join faults using (cluster, node_uid)
    where started_at between low and high
    order by cluster, node_uid, started_at, low desc, high desc
),

-- The time after the last snapshot with a node counts half.
parts as (
    select day, cluster, node_uid, node_name,
        extract(epoch from greatest(sure - low, interval '0') + greatest(high - low, interval '0')) / 7200 as hours,
        0 as down_hours, 0 as faults, 0 as rated
    from observed
    union all
    select day, cluster, node_uid, node_name, 0,
        extract(epoch from
            greatest(least(sure, down_until) - greatest(low, started_at), interval '0')
            + greatest(least(high, down_until) - greatest(low, started_at), interval '0')
        ) / 7200,
        0, 0
    from observed
    join faults using (cluster, node_uid)
    union all
    select day, cluster, node_uid, node_name, 0, 0, 1, is_rated::int from begun
)
