-- One row per unbroken period in which a node's condition was bad, by is_fault(), flaps between snapshots
-- included.
--
-- grain: cluster node_uid type started_at was_seen
-- inputs: Node
-- time: ended_at
-- begins: started_at
-- open: true as ongoing, null::double as hours
-- changing: transition_at reasons message
--
-- type: The condition, such as Ready or DiskPressure.
-- started_at: The first snapshot that showed it, or that showed the trace of an unseen one.
-- ended_at: The first snapshot that no longer showed it. NULL while it is ongoing.
-- ongoing: True if it holds in the latest known state.
-- hours: Its length, up to the cluster's last observation. NULL if no snapshot saw it.
-- transition_at: By the cluster's clock, when it started; for an unseen one, when it ended.
-- was_seen: False if it came and went between two snapshots.
-- is_flap: True if the status is that of the snapshot before and last_transition_at moved: it changed and changed back.
-- reasons: The reasons given during it, sorted.
-- message: Its last message.
with recent as materialized (
    select cluster, node_uid, node_name, type, status, last_transition_at, valid_from, valid_to, is_fault(type, status) as is_bad
    from bridged('conditions_history', start, stop)
),

-- The bad rows are read whole, however short the range, since an episode may have started long before it.
marked as (
    select
        *,
        max(coalesce(valid_to, 'infinity')) over (in_turn rows between unbounded preceding and 1 preceding) as bad_until,
        coalesce(
            valid_from = bad_until and status = lag(status) over in_turn
            and last_transition_at <> lag(last_transition_at) over in_turn,
            false
        ) as is_flap
    from (
        from bridged('conditions_history', timestamptz '0001-01-02 00:00:00Z', timestamptz '9999-01-01 00:00:00Z')
        semi join (from recent where is_bad) using (cluster, node_uid, type)
    )
    where is_fault(type, status)
    window in_turn as (partition by cluster, node_uid, type order by valid_from, valid_to, status, last_transition_at)
),

numbered as (
    select *, count(*) filter (valid_from > bad_until or is_flap) over (partition by cluster, node_uid, type order by valid_from) as episode
    from marked
),

seen as (
    select
        cluster, node_uid, min(node_name) as node_name, type,
        min(valid_from) as started_at,
        nullif(max(coalesce(valid_to, 'infinity')), 'infinity') as ended_at,
        min(last_transition_at) as transition_at,
        true as was_seen,
        bool_or(is_flap) as is_flap,
        list_sort(list_distinct(list(reason))) as reasons,
        arg_max(message, (valid_from, message)) as message
    from numbered
    group by cluster, node_uid, type, episode
),

moves as (
    select
        later.cluster, later.node_uid, later.node_name, later.type, later.valid_from,
        max(later.last_transition_at) as transition_at,
        bool_or(not later.is_bad and later.status = earlier.status) as stayed_well
    from recent as earlier
    join recent as later
        on later.cluster = earlier.cluster and later.node_uid = earlier.node_uid and later.type = earlier.type
        and later.valid_from = earlier.valid_to and later.last_transition_at <> earlier.last_transition_at
    where later.valid_from between start and stop
    group by all
),

-- A node that falls silent moves the times of all its conditions, which is one flap and not four.
unseen as (
    select
        cluster, node_uid, node_name, type, valid_from as started_at, valid_from as ended_at, transition_at,
        false as was_seen, true as is_flap, []::varchar[] as reasons, null::varchar as message
    from moves
    qualify stayed_well and (type = 'Ready' or not bool_or(type = 'Ready') over (partition by cluster, node_uid, valid_from))
)

select
    cluster, node_uid, node_name, type, started_at, ended_at,
    ended_at is null as ongoing,
    case when was_seen then round(hours_between(started_at, least(ended_at, last_ok_at)), 6) end as hours,
    transition_at, was_seen, is_flap, reasons, message
from (from seen union all from unseen)
left join cluster_cadence using (cluster)
