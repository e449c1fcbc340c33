-- What happened to which node, in order?
--
-- range: 1d
-- shows: cluster node_name pool
-- day: utc_day(observed_at)
with reported as materialized (
    select
        if(last_at <= $stop, last_at, first_at) as observed_at, cluster, node_uid, node_name, 'reported' as event,
        reason as field, event_text(message, if(last_at <= $stop, count, 1)) as new_value
    from kube_events_by_node($start, $stop)
    where observed_at between $start and $stop
),

pools as materialized (
    select cluster, node_uid, arg_max(pool, valid_from) as pool, bool_or(valid_to is null or valid_to >= $start) as was_there
    from nodes_history
    semi join reported using (cluster, node_uid)
    group by cluster, node_uid
),

scoped as (
    from (
        from node_events_within($start, $stop)
        union all by name
        from reported join (from pools where was_there) using (cluster, node_uid)
    )
    $join_scope
    union all by name
    -- Events also concern nodes that no snapshot saw, and nodes that had just gone.
    from (from reported left join pools using (cluster, node_uid) where was_there is not true)
    join $unseen_scope using (cluster)
),

listed as (
    select $calendar * replace (coalesce(pool, 'unknown') as pool)
    from scoped
    where scope_from <= observed_at and observed_at < scope_to and ($match is null
        or contains(lower(concat_ws(' ', node_name, coalesce(scoped.pool, 'unknown'), event, field, old_value, new_value)), lower($match)))
)

select $by observed_at, cluster, node_name, pool, event, field, old_value, new_value, is_stale, node_uid, cause
from listed
left join (select 'removed' as event, cluster, node_uid, cause from node_departures_within($start, $stop)) using (event, cluster, node_uid)
order by $order observed_at, cluster, node_name, event, field, old_value, new_value
