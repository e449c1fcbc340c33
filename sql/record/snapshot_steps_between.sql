-- The rows of snapshot_steps that touch the time from start to stop, which are TIMESTAMPTZ.
create macro snapshot_steps_between(start, stop) as table
select cluster, taken_at, status, lead(taken_at) over in_turn as next_at, lead(status) over in_turn as next_status,
    source
from snapshots_around('Node', start, stop)
where status <> 'failed' and taken_at <= latest_true_time()
window in_turn as (partition by cluster order by taken_at)
qualify taken_at <= stop and coalesce(next_at >= start, true)
