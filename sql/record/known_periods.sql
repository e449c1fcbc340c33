-- One row per cluster and unbroken period from start to stop in which the objects of a kind are known: known_from to
-- known_to. The times are TIMESTAMPTZ. An instant counts as a microsecond.
create macro known_periods(known_kind, start, stop) as table
with kind_steps as (
    from list_coverage_steps(start, stop, [known_kind])
),

last_lists as (
    select cluster, max(taken_at) as listed_at
    from ledger_landmarks()
    where kind in ('Node', known_kind) and status = 'ok' and taken_at <= latest_true_time()
    group by cluster
)

select
    cluster,
    greatest(started_at, start) as known_from,
    least(held_until, greatest(stop, greatest(started_at, start) + to_microseconds(1))) as known_to
from (
    select
        *,
        -- As in nodes_at, the latest known state answers for any later instant. It adds no time to a range.
        coalesce(ended_at, case when start = stop then 'infinity' else listed_at + to_microseconds(1) end) as held_until
    from coverage_stretches('kind_steps')
    join last_lists using (cluster)
)
where state = 'observed' and started_at <= stop and held_until > start
