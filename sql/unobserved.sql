-- One row per cluster and part of a range in which none of some kinds was listed. For nodes, the times are those of
-- the view coverage, which reads the whole ledger where this reads the months of the range.
with ledger as not materialized (
    select cluster, taken_at, status, source
    from (
        select cluster, kind, taken_at, status, source
        from snapshots
        where taken_at >= utc_month($start) and taken_at < utc_month(utc_month($stop) + to_hours(31 * 24))
        union all
        select cluster, kind, taken_at, status, source
        from ledger_landmarks()
        where not (taken_at >= utc_month($start) and taken_at < utc_month(utc_month($stop) + to_hours(31 * 24)))
    )
    where kind in $kinds and cluster in $clusters
),

-- The snapshots on each side of the range say whether its ends lie in a gap.
sides as (
    select
        cluster,
        max(taken_at) filter (taken_at <= $start and status <> 'failed') as before_at,
        arg_max(status, taken_at) filter (taken_at <= $start and status <> 'failed') as before_status,
        arg_max(source, taken_at) filter (taken_at <= $start and status <> 'failed') as before_source,
        min(taken_at) filter (taken_at > $stop and status <> 'failed') as after_at,
        max(epoch_us(taken_at), 21) filter (status = 'ok') as recent
    from ledger
    group by cluster
),

chosen as (
    select
        cluster, before_at, before_status, before_source, after_at, recent,
        -- Another kind may be listed less often than the nodes.
        greatest(epoch_us(stale_after), case when not $is_primary and len(recent) > 3 then
            3 * list_median([recent[i] - recent[i + 1] for i in range(1, len(recent))])
        end) as usual_patience
    from cluster_cadence
    left join sides using (cluster)
    where list_contains($clusters, cluster)
),

marks as (
    select cluster, coalesce(before_at, '-infinity') as taken_at, before_status as status, before_source as source from chosen
    union all
    select cluster, taken_at, status, source from ledger where taken_at > $start and taken_at <= $stop and status <> 'failed'
),

steps as (
    select *, coalesce(lead(taken_at) over (partition by cluster order by taken_at), after_at) as next_at,
        epoch_us(holds_for(source, to_microseconds(usual_patience::bigint))) as patience
    from marks
    join (select cluster, after_at, usual_patience, recent is null as is_never from chosen) using (cluster)
),

failed as (
    select cluster, taken_at from ledger join chosen using (cluster)
    where status = 'failed' and taken_at > coalesce(before_at, $start) and taken_at <= $stop
),

-- A step that lies within a day with no failure holds none, and leaving it out spares sorting it.
suspects as (
    select cluster, taken_at
    from (select *, epoch_us(taken_at) // 86400000000 as day from steps)
    where (day = epoch_us(next_at) // 86400000000) is not true
        or (cluster, day) in (select cluster, epoch_us(taken_at) // 86400000000 from failed)
),

failures as (
    select s.cluster, s.taken_at, min(f.taken_at) as failed_at
    from failed as f
    asof join suspects as s on s.cluster = f.cluster and s.taken_at < f.taken_at
    group by all
),

spans as (
    select
        cluster,
        next_at,
        case
            when status is distinct from 'ok' then taken_at
            when epoch_us(failed_at) - epoch_us(taken_at) <= patience then failed_at
            when epoch_us(coalesce(next_at, $stop)) - epoch_us(taken_at) > patience then taken_at
        end as started_at,
        status = 'ok' and started_at = taken_at as starts_observed,
        case
            when is_never then 'never'
            when status is null then 'before the record'
            when status = 'retired' then 'retired'
            when next_at is null then 'after the record'
            else 'a gap'
        end as cause
    from steps
    left join failures using (cluster, taken_at)
)

select cluster, greatest(started_at, $start) as started_at, least(next_at, $stop) as ended_at, cause
from spans
where spans.started_at < $stop or (spans.started_at = $stop and not starts_observed)
order by all
