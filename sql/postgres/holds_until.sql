-- The first time at which a row of the warehouse changes with no commit: at midnight, when a cluster falls silent, or
-- when the time of a snapshot that is dated in the future comes. DuckDB runs this.
select min(due_at)
from (
    select utc_midnight(now()) + to_hours(24) as due_at
    union all
    select max(taken_at) + coalesce(arg_max(holds_for(source, stale_after), taken_at), silence_limit(null, 0, arg_max(source, taken_at)))
    from listings(now(), now(), ['Node'])
    group by cluster
    union all
    select min(taken_at) - (latest_true_time() - now()) from snapshots where taken_at > latest_true_time()
)
where due_at >= now()
