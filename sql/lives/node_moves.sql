-- One row per node that was added, and one per node that was removed, from start to stop and with what it was then.
create macro node_moves(start, stop) as table
select
    utc_day(moved_at) as day, m.cluster, m.node_uid, moved_at, is_birth, is_virtual,
    coalesce(pool, 'unknown') as pool, coalesce(capacity_type, 'unknown') as capacity_type, lifetime_hours, removal_hint
from (
    select
        cluster, node_uid, lifetime_hours, removal_hint,
        unnest([true, false]) as is_birth,
        unnest([first_seen_at, last_version_at]) as version_at,
        unnest([case when not preexisting then started_at end, case when ended_by = 'removed' then gone_at end]) as moved_at
    from node_endings(start, stop)
) as m
join (from nodes_history where valid_to is null or valid_to >= start) as n
    on n.cluster = m.cluster and n.node_uid = m.node_uid and n.valid_from = version_at
where moved_at between start and stop
