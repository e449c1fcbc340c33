-- One row per snapshot of a cluster, and one for the time before the first, which a prune may have left rows from.
-- Without the backfilled snapshots, what changed from `starts` until the next row is first seen at `moved_to`.
-- That is NULL where nothing moves.
with moved as (
    select
        taken_at as starts,
        case when is_backfilled then coalesce(
            min(taken_at) filter (not is_backfilled) over (order by taken_at rows between current row and unbounded following),
            'infinity'
        ) end as moved_to
    from steps
)

from moved
union all
select '-infinity'::timestamptz, arg_min_null(moved_to, starts) from moved
