-- One row per node that was added, and one per node that was removed: what churn counts. It may leave out
-- what happened before `since`.
create macro node_moves(since := timestamptz '0001-01-01') as table
select *, utc_day(moved_at) as day
from (
    select
        cluster, node_uid, pool, capacity_type, is_virtual, lifetime_hours, removal_hint,
        unnest([true, false]) as is_birth,
        unnest([case when not preexisting then started_at end, case when ended_by = 'removed' then gone_at end]) as moved_at
    from node_lifetimes_since(since)
)
where moved_at is not null
