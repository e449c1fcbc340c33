-- The attempts to list some kinds, or all if that is NULL, from start to stop, with stale_after as it was at each. Of
-- the failures, it has those of nodes. It also has some attempts on each side, whose stale_after may be wrong.
create macro listings(start, stop, kinds) as table
with ledger as not materialized (
    select cluster, kind, taken_at, status, source, error_class, error
    from snapshots
    where coalesce(list_contains(kinds::varchar[], kind), true) and (status <> 'failed' or kind = 'Node')
        and taken_at <= latest_true_time()
),

near as materialized (
    from ledger where taken_at between start - to_hours(24) and stop + to_hours(24)
),

-- A day on each side has enough lists, unless they are rare. The landmarks then say how far to read.
wider as (
    select
        cluster, kind,
        case when coalesce(lists_before, 0) < 21 then coalesce(earlier[21], first_at) else start - to_hours(24) end as read_from,
        case when coalesce(lists_after, 0) < 6 then coalesce(later[6], last_at) else stop + to_hours(24) end as read_until
    from (
        select
            cluster, kind, min(taken_at) as first_at, max(taken_at) as last_at,
            max(taken_at, 21) filter (status = 'ok' and taken_at < start) as earlier,
            min(taken_at, 6) filter (status = 'ok' and taken_at > stop) as later
        from ledger_landmarks()
        where coalesce(list_contains(kinds::varchar[], kind), true) and (status <> 'failed' or kind = 'Node')
        group by cluster, kind
    )
    left join (
        select cluster, kind, count(*) filter (taken_at < start) as lists_before, count(*) filter (taken_at > stop) as lists_after
        from near
        where status = 'ok'
        group by cluster, kind
    ) using (cluster, kind)
    where read_from < start - to_hours(24) or read_until > stop + to_hours(24)
),

spaced as (
    select
        *,
        count(*) filter (status = 'ok') over in_turn as list_number,
        epoch_us(taken_at) - epoch_us(lag(taken_at) over in_turn) as waited
    from (
        from near
        union all
        select ledger.*
        from ledger
        join wider using (cluster, kind)
        where taken_at >= read_from and taken_at <= read_until and taken_at not between start - to_hours(24) and stop + to_hours(24)
    )
    window in_turn as (partition by cluster, kind, status order by taken_at)
)

select
    cluster, kind, taken_at, status, source, error_class, error,
    case when status = 'ok' then silence_limit(median(waited) over recent, count(waited) over recent, source) end as stale_after
from spaced
-- The first three lists have too few before them, and go by the first five intervals.
window recent as (
    partition by cluster, kind, status order by taken_at
    rows between 19 preceding and case when list_number between 1 and 3 then 6 - list_number else 0 end following
)
