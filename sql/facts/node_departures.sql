-- One row per node that was removed, with the cause that the evidence proves. A node that went with its cluster is not
-- here.
--
-- grain: cluster node_uid
-- inputs: Node Event NodeClaim Machine MachineDeployment
-- time: gone_at
--
-- node_uid: The node's uid. If neither a snapshot nor an Event gave one, its name and first Event's time, as name@time.
-- gone_at: The first snapshot after the node went.
-- cause: interrupted, scaled_down, consolidated, drifted, expired, upgraded, repaired, maintenance, unhealthy, group_terminated, drained, instance_gone or unknown. departure_rules chooses it.
-- evidence: The Event, taint, condition, NodeClaim or Machine that gave the cause, in words. NULL if the cause is unknown.
-- evidence_at: When that evidence first appeared.
-- pool: The node's last pool, or unknown.
-- instance_type: The node's last machine type, or unknown.
-- zone: The node's last zone, or unknown.
-- capacity_type: spot, on-demand, reserved or unknown, when last seen.
-- lifetime_hours: As in node_lifetimes. For a node known only from Events, from its start to its removal or last Event; NULL if no Event shows its start.
-- created_at: When the Node was created, or for one known only from Events, when its kubelet started.
-- last_seen_at: The last observation with the node, or for one known only from Events, its last Event.
-- removed_at: When an Event reported that the Node was deleted. NULL if none did.
-- removal_hint: As in node_lifetimes: what its last taints suggest, which is not proof.
-- is_from_events: True if it came and went between two snapshots, and is known only from Events.
-- were_events_collected: False if the cluster's Events are not known for all the time in which it can have gone, so that unknown says nothing.
with events as materialized (
    select *, life_stage(reason) as stage
    from kube_events_by_node(start, stop)
),

seen as materialized (
    from computed_node_lifetimes(start, stop)
    where ended_by = 'removed' and gone_at between start and stop
),

-- The intervals in which a node can have come and gone unseen.
steps as (
    select s.cluster, s.taken_at, s.next_at
    from snapshot_steps_between((select coalesce(min(first_at), now()) from events where is_from_events), stop) as s
    anti join cluster_breaks as b on b.cluster = s.cluster and b.taken_at = s.next_at
    where s.status = 'ok' and s.next_status = 'ok'
),

reported as (
    select
        cluster, node_uid, node_name,
        min(first_at) filter (stage in ('starting', 'joined')) as created_at,
        min(first_at) as first_at,
        max(last_at) as last_seen_at,
        max(last_at) filter (stage = 'removed') as removed_at,
        bool_or(stage = 'removed' or is_evidence) is true as has_ending,
        -- A node that has only just joined can be missing from a list that seems later by another clock.
        coalesce(removed_at, max(last_at) + case when has_ending then interval 0 minute else interval 5 minute end) as missing_from
    from events
    where is_from_events
    group by cluster, node_uid, node_name
    -- A kubelet that never registers reports too.
    having has_ending or bool_or(is_by_uid or stage = 'joined')
),

unseen as (
    select cluster, node_uid, node_name, created_at, last_seen_at, gone_at,
        round(hours_between(created_at, coalesce(removed_at, last_seen_at)), 6) as lifetime_hours
    from (
        -- Each takes the first interval that ends at or after its time.
        select *, min(taken_at) over from_then_on as step_started_at, min(next_at) over from_then_on as gone_at
        from (from reported union all by name select *, next_at as missing_from from steps)
        window from_then_on as (partition by cluster order by missing_from desc)
    )
    where node_uid is not null and missing_from > step_started_at - interval 5 minute
        and gone_at between start and stop and first_at >= pruned_before('nodes')
),

departed as materialized (
    select
        d.*,
        r.removed_at,
        least(d.gone_at, r.removed_at) as ended_at
    from (
        select cluster, node_uid, node_name, pool, instance_type, zone, capacity_type, is_virtual, created_at,
            last_seen_at, gone_at, lifetime_hours, removal_hint, false as is_from_events
        from seen
        union all by name
        select *, starts_with(node_name, 'fargate-') as is_virtual, true as is_from_events
        from unseen
    ) as d
    left join (select cluster, node_uid, max(last_at) as removed_at from events where stage = 'removed' group by all) as r
        on r.cluster = d.cluster and r.node_uid = d.node_uid and (d.is_from_events or r.removed_at >= d.last_seen_at)
),

calm as materialized (
    select n.cluster, n.node_uid, max(n.valid_to) as valid_to
    from (from nodes_history semi join seen using (cluster, node_uid)) as n
    anti join (from taints_history where removal_hint(key) is not null or key in (select name from departure_rules where evidence_kind = 'taint')) as t
        on t.cluster = n.cluster and t.node_uid = n.node_uid and t.valid_from < n.valid_to and t.valid_to >= n.valid_to
    where not n.unschedulable and n.deletion_requested_at is null
    group by n.cluster, n.node_uid
),

-- The last observation in which a node showed no sign of leaving. Evidence that it outlived by an hour came to nothing.
settled as (
    select v.cluster, v.node_uid, s.taken_at as settled_at
    from calm as v
    join snapshot_steps_between((select coalesce(min(valid_to), now()) from calm), stop) as s
        on s.cluster = v.cluster and s.next_at = v.valid_to
),

-- Each node's claim as last seen. A claim outlasts its node, and the next claim can have a node of the same name.
last_claims as materialized (
    select d.node_uid, d.last_seen_at, d.gone_at, d.ended_at, d.removed_at, c.*
    from departed as d
    join node_claims_history as c on c.cluster = d.cluster and c.node_name = d.node_name
    where coalesce(c.valid_to, 'infinity') > coalesce(d.created_at, d.last_seen_at)
        and coalesce(c.created_at, c.valid_from) <= d.last_seen_at + interval 5 minute
    qualify row_number() over (
        partition by d.cluster, d.node_uid order by c.created_at desc nulls last, c.valid_from desc, c.uid
    ) = 1
),

claims as materialized (
    select c.*, least(coalesce(s.taken_at, c.valid_from), c.gone_at + interval 1 hour) as confirmed_at
    from last_claims as c
    left join (
        select cluster, taken_at, lead(taken_at) over (partition by cluster order by taken_at) as next_at
        from snapshots_around('NodeClaim', (select least(min(valid_to), now()) from last_claims), timestamptz '9999-12-31')
        where status in ('ok', 'retired')
    ) as s on s.cluster = c.cluster and s.next_at is not distinct from c.valid_to
),

signs as (
    select cluster, node_uid, 'event' as evidence_kind, reason as name, message, e.first_at as since, e.last_at as held_at,
        concat('Event ', reason, ' from ' || source, ': ' || nullif(message, '')) as evidence
    from events as e
    join departed as d using (cluster, node_uid)
    where e.is_by_uid or e.first_at <= d.ended_at + interval 5 minute
    union all
    select d.cluster, d.node_uid, 'taint', key, value, coalesce(added_at, valid_from), d.last_seen_at,
        'Taint ' || taint_text(key, value, effect)
    from taints_history as t
    join departed as d on d.cluster = t.cluster and d.node_uid = t.node_uid and d.gone_at = t.valid_to
    union all
    select d.cluster, d.node_uid, 'condition', type, message, coalesce(last_transition_at, valid_from), d.last_seen_at,
        concat('Condition ', type, ': ' || message)
    from conditions_history as c
    join departed as d on d.cluster = c.cluster and d.node_uid = c.node_uid and d.gone_at = c.valid_to
    where c.status = 'True' and type in (select name from departure_rules where evidence_kind = 'condition')
    union all
    select cluster, node_uid, 'claim', 'DisruptionReason', disruption_reason, valid_from, confirmed_at,
        'NodeClaim ' || name || ' has DisruptionReason ' || disruption_reason
    from claims
    where disruption_reason is not null
    union all
    select cluster, node_uid, 'claim', 'expireAfter', expire_after, expires_at, expires_at,
        'NodeClaim ' || name || ' reached its expireAfter of ' || expire_after || ' at ' || api_time(expires_at)
    from claims
    where case
        when deletion_requested_at is not null then deletion_requested_at between expires_at and expires_at + interval 1 hour
        -- Over a longer silence, the node may well have gone before its time.
        else expires_at <= ended_at and (removed_at is not null or expires_at <= last_seen_at + interval 24 hour)
    end
    union all
    select cluster, node_uid, 'machine', name, message, since, held_at, evidence
    from machine_signs('seen')
),

causes as (
    select s.cluster, s.node_uid, r.cause, s.evidence, s.since as evidence_at,
        case when evidence_kind = 'event' then s.held_at end as reported_at,
        case
            when name = 'CapacityReservationInstanceInterrupted' then 'reserved'
            when r.cause = 'interrupted' then 'spot'
        end as capacity_type
    from signs as s
    join departure_rules as r using (evidence_kind, name)
    left join settled using (cluster, node_uid)
    left join (select cluster, node_uid, reason, max(last_at) as cancelled_at from events group by all) as x
        on x.cluster = s.cluster and x.node_uid = s.node_uid and x.reason = r.cancelled_by
    where meets_patterns(s.message, r.matching, r.not_matching)
        and (settled_at is null or s.held_at + interval 1 hour >= settled_at)
        and (x.cancelled_at is null or x.cancelled_at < s.held_at)
    qualify row_number() over (partition by s.cluster, s.node_uid order by r.position, s.held_at desc, s.evidence desc) = 1
),

event_steps as (
    from event_coverage_steps((select coalesce(min(last_seen_at), now()) from departed), stop)
)

select
    d.cluster,
    d.node_uid,
    d.node_name,
    d.gone_at,
    coalesce(w.cause, 'unknown') as cause,
    w.evidence,
    w.evidence_at,
    coalesce(d.pool, c.pool, 'unknown') as pool,
    coalesce(d.instance_type, c.instance_type, 'unknown') as instance_type,
    coalesce(d.zone, c.zone, 'unknown') as zone,
    coalesce(d.capacity_type, c.capacity_type, w.capacity_type, 'unknown') as capacity_type,
    d.lifetime_hours,
    d.created_at,
    d.last_seen_at,
    d.removed_at,
    d.removal_hint,
    d.is_virtual,
    d.is_from_events,
    p.cluster is not null as were_events_collected
from departed as d
left join causes as w using (cluster, node_uid)
left join claims as c using (cluster, node_uid)
-- Unless an Event says when the node went, the Events must be known from when it was last seen. A saved list is dated
-- by its newest Event, so it may seem to end early.
left join (from coverage_stretches('event_steps') where state = 'observed') as p
    on p.cluster = d.cluster
    and p.started_at <= coalesce(d.removed_at, reported_at, d.last_seen_at + interval 5 minute)
    and p.ended_at >= coalesce(d.removed_at, reported_at, greatest(
        d.gone_at - interval 30 minute, d.last_seen_at + to_microseconds((epoch_us(d.gone_at) - epoch_us(d.last_seen_at)) // 2)
    ))
qualify row_number() over (partition by d.cluster, d.node_uid order by p.started_at) = 1
