-- The earliest published day before {since} that a change in a cluster's stale_after has made wrong, if any.
with reflagged as (
    select ts as moment
    from days
    join clusters using (cluster)
    where days.is_stale <> (epoch(ts - observed_at) > stale_after_seconds)
        -- A backfilled snapshot holds for its own step, whatever the cluster's rhythm.
        and not exists (
            from backfilled_periods as b
            where b.cluster = days.cluster and observed_at >= b.started_at and observed_at < coalesce(b.ended_at, 'infinity')
        )
),

-- Before a retirement, the last state is carried for stale_after, which may now reach another midnight.
recarried as (
    select max(seen.taken_at) as moment
    from ledger_landmarks() as retirement
    join clusters using (cluster)
    join clusters_before using (cluster)
    join ledger_landmarks() as seen on seen.cluster = retirement.cluster and seen.taken_at < retirement.taken_at
    where retirement.status = 'retired' and retirement.kind = 'Node' and seen.status = 'ok' and seen.kind = 'Node'
        and clusters.stale_after_seconds <> clusters_before.stale_after_seconds
    group by retirement.cluster, retirement.taken_at, clusters.stale_after_seconds, clusters_before.stale_after_seconds
    having floor((epoch(moment) + clusters.stale_after_seconds) / 86400)
        <> floor((epoch(moment) + clusters_before.stale_after_seconds) / 86400)
)

select min(moment) from (from reflagged union all from recarried) where moment < {since}
