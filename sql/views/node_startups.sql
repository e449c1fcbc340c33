-- One row per machine that was asked for from start to stop: requested_at, and the seconds from then until it was Ready
-- and until it was usable, each NULL where that is not known. never_ready and never_usable are true only where that is
-- known. A NodeClaim whose node never registered has a row with no node_uid.
create macro node_startups(start, stop) as table
with launches as materialized (
    select
        cluster, uid,
        min(created_at) as claimed_at,
        arg_max_null(valid_to, valid_from) as released_at,
        arg_max(columns(['name', 'node_name', 'pool', 'instance_type', 'capacity_type', 'zone']), valid_from),
        min(list_min([
            try_cast(each_one.lastTransitionTime as timestamptz)
            for each_one in from_json(conditions, '[{"type": "varchar", "status": "varchar", "lastTransitionTime": "varchar"}]')
            if each_one.type = 'Initialized' and each_one.status = 'True'
        ])) as initialized_at,
        arg_max(json_extract_string(extra, '$.spec.startupTaints[*].key'), valid_from) as own_taints
    from node_claims_history
    where created_at between start - to_hours(1) and stop + to_hours(1)
    group by cluster, uid
),

newcomers as materialized (
    select l.cluster, l.node_uid, first_created_at as created_at, first_seen_at, last_seen_at, gone_at, preexisting, n.node_name,
        n.pool, n.instance_type, n.capacity_type, n.zone, claimed_at, initialized_at, own_taints
    from node_lives(start, timestamptz '9999-01-01 00:00:00Z') as l
    join nodes_history as n on n.cluster = l.cluster and n.node_uid = l.node_uid and n.valid_from = last_version_at
    left join launches as c on c.cluster = l.cluster and c.node_name = n.node_name and first_created_at between claimed_at and claimed_at + to_hours(1)
    where first_created_at between start and stop + to_hours(1) and not is_virtual
    qualify row_number() over (partition by l.cluster, l.node_uid order by claimed_at desc, c.uid) = 1
),

declared as (
    select cluster, name as pool, flatten(list(json_extract_string(extra, '$.spec.template.spec.startupTaints[*].key'))) as pool_taints
    from node_pools_history
    group by all
),

held_back as materialized (
    select cluster, node_uid, valid_from, valid_to
    from taints_history
    join newcomers using (cluster, node_uid)
    left join declared using (cluster, pool)
    where is_boot_taint(key) or key in own_taints or key in pool_taints
    union all
    select cluster, node_uid, valid_from, valid_to
    from gpu_states(start)
    where status in ('none_advertised', 'not_allocatable')
),

-- A node can become usable when it changes, or when a taint leaves it.
turns as (
    select cluster, node_uid, ready, gpu_count, moment
    from (from nodes_history semi join newcomers using (cluster, node_uid))
    join (
        select cluster, node_uid, valid_from as moment from nodes_history semi join newcomers using (cluster, node_uid)
        union
        select cluster, node_uid, valid_to from held_back
    ) using (cluster, node_uid)
    where valid_from <= moment and moment < coalesce(valid_to, 'infinity')
),

stages as (
    select
        cluster, node_uid,
        min(moment) filter (ready) as seen_ready_at,
        min(moment) filter (ready and not is_held) as seen_usable_at,
        bool_or(gpu_count is distinct from 0 or (ready and is_held)) as was_held
    from (
        select *, exists (
            from held_back as h
            where h.cluster = t.cluster and h.node_uid = t.node_uid and valid_from <= moment and moment < coalesce(valid_to, 'infinity')
        ) as is_held
        from turns as t
    )
    group by cluster, node_uid
),

readiness as (
    select
        cluster, node_uid,
        arg_min_null(last_transition_at, valid_from) filter (status = 'True') as turned_ready_at,
        arg_min_null(last_transition_at, valid_from) as first_transition_at
    from conditions_history
    semi join newcomers using (cluster, node_uid)
    where type = 'Ready'
    group by cluster, node_uid
),

judged as (
    select
        n.*,
        coalesce(claimed_at, created_at) as requested_at,
        boot_ends_at(created_at, null) as due_at,
        -- Long after its creation, the time that a node gives may be that of a reboot.
        case
            when turned_ready_at >= created_at
                and (turned_ready_at <= created_at + to_hours(1) or (seen_ready_at > first_seen_at and first_transition_at <= due_at))
                then turned_ready_at
        end as ready_at,
        case
            when initialized_at >= created_at then initialized_at
            when seen_usable_at = seen_ready_at and not bool_or(was_held) over (partition by n.cluster, pool) then ready_at
            -- A snapshot gives the time if that cannot be late by over five minutes, or by over a half.
            when ready_at is not null and hours_between(greatest(ready_at, s.taken_at), seen_usable_at)
                <= greatest(5 / 60, hours_between(requested_at, seen_usable_at) / 2) then seen_usable_at
        end as usable_at,
        coalesce(gone_at <= last_seen_at + to_minutes(20), false) or last_seen_at >= due_at as had_its_time,
        coalesce(seen_ready_at is null and had_its_time and first_transition_at <= due_at, false) as never_ready,
        never_ready or (
            seen_ready_at is not null and seen_usable_at is null and initialized_at is null and had_its_time
            and (first_seen_at <= due_at or not preexisting)
        ) as never_usable
    from newcomers as n
    join stages using (cluster, node_uid)
    left join readiness using (cluster, node_uid)
    left join snapshot_steps_between(start, timestamptz '9999-01-01 00:00:00Z') as s on s.cluster = n.cluster and s.next_at = seen_usable_at
)

select
    cluster, node_uid, node_name, coalesce(columns(['pool', 'instance_type', 'capacity_type', 'zone']), 'unknown'), requested_at, never_ready, never_usable,
    hours_between(requested_at, ready_at) * 3600 as seconds_to_ready,
    hours_between(requested_at, usable_at) * 3600 as seconds_to_usable,
    coalesce(seen_at, requested_at) as seen_at
from (
    select *, first_seen_at as seen_at from judged
    union all by name
    -- Karpenter gives up on a machine after 15 minutes. One that went unseen for longer may have registered meanwhile.
    select cluster, name as node_name, pool, instance_type, capacity_type, zone, claimed_at as requested_at, true as never_ready, true as never_usable
    from launches
    join cluster_cadence using (cluster)
    where launches.node_name is null and coalesce(released_at <= claimed_at + to_minutes(35), confirmed_at >= boot_ends_at(claimed_at, null))
)
where requested_at between start and stop
