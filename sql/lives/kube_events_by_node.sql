-- The rows of node_kube_events for each node name that lost a node from start to stop, or had an Event then or since
-- the observation before. It has all the Events of those nodes. `only_names` narrows it to a list of names. The
-- further column is_evidence says whether the Event meets one of departure_rules.
--
-- The clocks of a cluster and its collector are taken to agree within five minutes. There is no asof
-- join here, because DuckDB takes the Events for very few and would run it as a nested loop.
create macro kube_events_by_node(start, stop, only_names := null) as table
with claims as materialized (
    select cluster, name, uid, arg_max(node_name, valid_from) as node_name
    from node_claims_history
    where node_name is not null
    group by cluster, name, uid
),

-- After ten similar Events, Kubernetes' recorder keeps one and replaces its message each time. That message is of the
-- last occurrence alone: the earlier ones can have named other nodes.
spelled as not materialized (
    select * exclude (is_combined) replace (
        case when is_combined then substr(message, strpos(message, ': ') + 2) else message end as message,
        case when is_combined then last_at else first_at end as first_at,
        case when is_combined then 1 else count end as count,
        -- Older cloud controller managers swap the reason and the message.
        case
            when reason like 'Deleting node % because it does not exist in the cloud provider' then 'DeletingNode'
            else reason
        end as reason
    )
    from (select *, starts_with(message, '(combined from similar events): ') as is_combined from kube_events_history)
),

sightings as not materialized (
    select e.* exclude (node_name), coalesce(e.node_name, c.node_name) as node_name
    from spelled as e
    left join (select *, 'NodeClaim' as kind from claims) as c
        on c.cluster = e.cluster and c.kind = e.object_kind and c.name = e.object_name
        and coalesce(nullif(nullif(e.object_uid, ''), e.object_name), c.uid) = c.uid
),

observed_before as materialized (
    select cluster, taken_at as since from snapshots_around('Node', utc(start), utc(start))
    where status = 'ok' and taken_at < utc(start)
),

-- An Event is seen after it happens. A day allows for a cluster's clock that runs ahead.
recent as materialized (
    select least((select min(since) from observed_before), utc(start)) - to_hours(24)
),

names as materialized (
    select distinct cluster, node_name
    from (
        select cluster, node_name
        from sightings
        left join observed_before using (cluster)
        where last_at >= coalesce(since, utc(start)) - interval 5 minute and first_at <= utc(stop)
            and seen_at >= (from recent)
        union all
        select cluster, node_name
        from nodes_history
        where valid_to between utc(start) and utc(stop)
    )
    where only_names is null or list_contains(only_names::varchar[], node_name)
),

recorded as materialized (
    select
        cluster, node_name, node_uid,
        min(least(created_at, valid_from)) as born_at,
        max(valid_from) as last_version_at,
        arg_max_null(valid_to, valid_from) as gone_at
    from nodes_history
    semi join names using (cluster, node_name)
    group by cluster, node_name, node_uid
),

earliest as materialized (
    select least(min(born_at) - to_hours(24), (from recent)) from recorded where coalesce(gone_at >= (from recent), true)
),

-- A repeat updates the Event, and can come from the next node of that name. So each known time is placed by itself.
occurrences as materialized (
    select
        cluster, node_name, uid, happened_at, object_kind, type, reason, source,
        max(message) as message,
        min(times) as times,
        max(case when object_kind = 'Node' then nullif(nullif(object_uid, ''), node_name) end) as given_uid,
        life_stage(reason) as stage,
        bool_or(is_evidence) as is_evidence
    from (
        select *, unnest([first_at, last_at]) as happened_at, unnest([case when first_at < last_at then 1 else count end, count]) as times
        from (
            select distinct
                cluster, node_name, uid, object_kind, object_uid, type, reason, message, source, first_at, last_at, count,
                exists (
                    from departure_rules as r
                    where r.evidence_kind = 'event' and r.name = reason and meets_patterns(message, matching, not_matching)
                ) as is_evidence
            from sightings
            semi join names using (cluster, node_name)
            where seen_at >= (from earliest)
        )
    )
    where happened_at is not null
    group by cluster, node_name, uid, happened_at, object_kind, type, reason, source
),

steps as materialized (
    select cluster, taken_at, status, next_at
    from snapshot_steps_between(
        (select least(min(t), now()) from (select gone_at as t from recorded union all select happened_at from occurrences)),
        timestamptz '9999-12-31'
    )
),

next_observations as (
    select
        cluster, happened_at,
        min(happened_at) filter (is_observation) over (partition by cluster order by happened_at desc) as next_observed_at
    from (
        select distinct cluster, happened_at, false as is_observation from occurrences
        union all
        select cluster, taken_at, true from steps where status = 'ok'
    )
    qualify not is_observation
),

seen as materialized (
    select l.*, coalesce(s.taken_at, l.last_version_at) as last_seen_at
    from recorded as l
    left join steps as s on s.cluster = l.cluster and s.next_at is not distinct from l.gone_at
),

-- A node that was recorded with no uid, or only by a backfill, has a stand-in made from its name, which no Event gives.
identified as materialized (
    select
        o.*,
        next_observed_at,
        s.node_uid is not null as is_seen,
        coalesce(s.node_uid, case when stand_in.node_name is null then o.given_uid end) as node_uid
    from occurrences as o
    join next_observations as n on n.cluster = o.cluster and n.happened_at = o.happened_at
    left join seen as s on s.cluster = o.cluster and s.node_name = o.node_name and s.node_uid = o.given_uid
    left join (
        select distinct cluster, node_name from seen
        where starts_with(node_uid, node_name) or starts_with(node_uid, 'prometheus:')
    ) as stand_in
        on stand_in.cluster = o.cluster and stand_in.node_name = o.node_name
),

-- The nodes that have a uid, from a snapshot or an Event, and the latest time at which each can have been there.
lives as materialized (
    select s.cluster, s.node_name, s.node_uid, true as is_seen, s.born_at, least(s.gone_at, min(r.happened_at)) as ended_at
    from seen as s
    left join (from occurrences where stage = 'removed') as r
        on r.cluster = s.cluster and r.node_name = s.node_name and r.happened_at >= s.last_seen_at
    group by s.cluster, s.node_name, s.node_uid, s.born_at, s.gone_at
    union all
    select cluster, node_name, node_uid, false, min(happened_at),
        coalesce(max(happened_at) filter (stage = 'removed'), min(next_observed_at))
    from identified
    where node_uid is not null and not is_seen
    group by cluster, node_name, node_uid
),

successive as materialized (
    select
        *,
        coalesce(lag(born_at) over in_turn, '-infinity') as previous_born_at,
        coalesce(lead(born_at) over in_turn, 'infinity') as next_born_at
    from lives
    window in_turn as (partition by cluster, node_name order by born_at, ended_at nulls last, node_uid)
),

neighboured as (
    select
        i.* exclude (node_uid, is_seen),
        earlier.node_uid as earlier_uid,
        earlier.is_seen as is_earlier_seen,
        later.node_uid as later_uid,
        later.is_seen as is_later_seen,
        coalesce(i.happened_at > earlier.ended_at, earlier.node_uid is null) as is_name_free,
        -- Reports on a node trail its removal, but not past the start of another machine with its name.
        earlier.node_uid is not null and coalesce(i.happened_at <= earlier.ended_at + interval 1 hour, true)
            and not bool_or(is_name_free and coalesce(stage in ('starting', 'joined'), false))
                over (partition by i.cluster, i.node_name, earlier.node_uid order by i.happened_at) as can_be_earlier,
        case
            -- A kubelet reports before it registers. A cause that is older than a node is never that node's.
            when later.is_seen then
                later.born_at <= i.happened_at + interval 5 minute and not is_evidence
            -- Of a node that no snapshot saw, the first Event with the uid may be its last.
            else coalesce(i.next_observed_at >= later.born_at - interval 5 minute, true)
        end and later.node_uid is not null as can_be_later
    from (from identified where node_uid is null) as i
    left join successive as earlier
        on earlier.cluster = i.cluster and earlier.node_name = i.node_name and earlier.born_at <= i.happened_at
        and i.happened_at < earlier.next_born_at
    left join successive as later
        on later.cluster = i.cluster and later.node_name = i.node_name and later.born_at > i.happened_at
        and i.happened_at >= later.previous_born_at
),

named as materialized (
    select
        *,
        can_be_later and (not can_be_earlier or coalesce(stage = 'starting', false)) as is_later,
        case when is_later then later_uid when can_be_earlier then earlier_uid end as node_uid,
        case when is_later then is_later_seen when can_be_earlier then is_earlier_seen else false end as is_seen
    from neighboured
),

-- What is left belongs to nodes with no known uid. Another begins after an observation, or starts after a removal.
unclaimed as (
    select
        *,
        coalesce(
            lag(next_observed_at) over in_turn < happened_at - interval 5 minute
            or (stage = 'starting' and last(stage ignore nulls) over before_it = 'removed'),
            false
        ) or row_number() over in_turn = 1 as is_first
    from named
    where node_uid is null
    window
        in_turn as (partition by cluster, node_name order by happened_at, uid),
        before_it as (
            partition by cluster, node_name order by happened_at, uid rows between unbounded preceding and 1 preceding
        )
),

placed as (
    select * exclude (given_uid, stage), true as is_by_uid
    from identified
    where node_uid is not null
    union all by name
    select *, false as is_by_uid
    from named
    where node_uid is not null
    union all by name
    select
        * replace (
            node_name || '@' || api_time(
                max(happened_at) filter (is_first) over (partition by cluster, node_name order by happened_at, uid)
            ) as node_uid
        ),
        false as is_by_uid
    from unclaimed
)

select
    cluster, node_uid, node_name, uid, object_kind, type, reason,
    arg_max(message, happened_at) as message,
    source,
    min(happened_at) as first_at,
    max(happened_at) as last_at,
    max(times) as count,
    bool_or(is_by_uid) as is_by_uid,
    not bool_or(is_seen) as is_from_events,
    bool_or(is_evidence) as is_evidence
from placed
group by cluster, node_uid, node_name, uid, object_kind, type, reason, source
