-- The rows of coverage_steps for Events from start to stop, and some on each side that may be wrong.
--
-- A cluster keeps an Event for an hour, so a list covers the hour before it. A file may be an exporter's log, which
-- covers all since its oldest Event. Five minutes between two lists are no gap, or an hourly schedule would have many.
create macro event_coverage_steps(start, stop) as table
with lists as (
    select
        s.cluster, s.taken_at,
        least(s.taken_at - to_hours(1), case when starts_with(s.source, 'file:') then e.oldest_at end) as covers_from
    from (
        from snapshots_around('Event', start, stop + to_hours(2))
        union
        select cluster, taken_at, status, source from snapshots where kind = 'Event' and taken_at > stop and starts_with(source, 'file:')
    ) as s
    left join (
        select cluster, seen_at, min(last_at) as oldest_at from kube_events_history where seen_at >= start group by all
    ) as e on e.cluster = s.cluster and e.seen_at = s.taken_at
    where s.status = 'ok' and s.taken_at <= latest_true_time()
),

joined as (
    select
        *,
        min(covers_from) over backwards as reached_from,
        lead(taken_at) over backwards as previous_at,
        min(covers_from) over (backwards rows between unbounded preceding and 1 preceding) as next_from
    from lists
    window backwards as (partition by cluster order by taken_at desc)
)

select cluster, 'Event' as kind, started_at, state, null::bigint as attempts, null::varchar as error_class, null::varchar as error
from (
    select cluster, reached_from as started_at, 'observed' as state
    from joined
    where coalesce(reached_from > previous_at + to_minutes(5), true)
    union all
    select cluster, taken_at, 'silent' from joined where coalesce(next_from > taken_at + to_minutes(5), true)
)
