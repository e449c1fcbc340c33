-- The rows of condition_episodes that touch the time from start to stop. `only_uid` narrows it to one node,
-- and `only_type` to one condition.
create macro condition_episodes_between(start, stop, only_uid := null, only_type := null) as table
with versions as not materialized (
    select *, is_fault(type, status) as is_bad
    from conditions_history
    where (only_uid is null or node_uid = only_uid) and (only_type is null or type = only_type)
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
    from versions
    where is_bad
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
    having started_at <= utc(stop) and (ended_at is null or ended_at >= utc(start))
),

-- Materialized, or a `start` that is a subquery is applied only after a join over all of history.
ends as materialized (
    select cluster, node_uid, type, status, last_transition_at, valid_to
    from versions
    where valid_to >= utc(start) and valid_to <= utc(stop)
),

moves as (
    select
        later.cluster, later.node_uid, later.node_name, later.type, later.valid_from,
        max(later.last_transition_at) as transition_at,
        bool_or(not later.is_bad and later.status = earlier.status) as stayed_well
    from ends as earlier
    join versions as later
        on later.cluster = earlier.cluster and later.node_uid = earlier.node_uid and later.type = earlier.type
        and later.valid_from = earlier.valid_to and later.last_transition_at <> earlier.last_transition_at
    where later.valid_from between utc(start) and utc(stop)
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
left join (select cluster, max(taken_at) as last_ok_at from landmark_observations() group by cluster) using (cluster)
