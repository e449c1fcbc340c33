-- One row per GPU machine and period from start to stop in which the use of its cards stayed the same: since, until,
-- `total` physical cards, and how many of those were allocated, idle, broken, cordoned, starting and unknown.
-- `total` is NULL if they were never counted. A request in the scheduler's units is cards_per_request of a card.
create macro gpu_uses(start, stop) as table
with offers_of_nodes as materialized (
    -- A new machine shows its cards only once its driver runs.
    select * replace (coalesce(physical, max(physical) over of_node) as physical), min(valid_from) over of_node as first_seen_at
    from gpu_states(start)
    window of_node as (partition by cluster, node_uid)
),

first_conditions as (
    select cluster, node_uid, arg_min_null(case when status = 'True' then last_transition_at end, valid_from) as ready_since
    from conditions_history
    semi join offers_of_nodes using (cluster, node_uid)
    where type = 'Ready'
    group by cluster, node_uid
),

gpu_nodes as materialized (
    select
        cluster, node_uid, min(node_name) as node_name, min(first_seen_at) as first_seen_at,
        max(coalesce(valid_to, 'infinity')) as gone_at,
        -- One that is first seen working is known to have been starting only until it was Ready.
        least(min(boot_ends_at), case when arg_min(status, valid_from) in ('ok', 'dra') then coalesce(min(ready_since), '-infinity') end)
            as booted_at
    from offers_of_nodes
    left join first_conditions using (cluster, node_uid)
    group by cluster, node_uid
),

-- Each adds its amounts from `since` to `until`.
influences as (
    select cluster, node_uid, since, until, requested, cards
    from gpu_demand(start, stop)
    join gpu_nodes using (cluster, node_name)
    where periods_overlap(since, until, first_seen_at, gone_at)
    union all by name
    select cluster, node_uid, started_at as since, case when ended_by is distinct from 'removed' then ended_at end as until,
        (planned is null)::int as faulty, (planned is null and detector_class(type) is not null)::int as detected, (planned is not null)::int as expected
    from node_faults_within(start, stop)
    semi join gpu_nodes using (cluster, node_uid)
    union all by name
    select cluster, node_uid, greatest(started_at, first_seen_at) as since, ended_at as until, 1 as watched
    from coverage_within(start, stop)
    join gpu_nodes using (cluster)
    where state = 'observed' and coalesce(ended_at > first_seen_at, true)
    union all by name
    select cluster, node_uid, known_from as since, known_to as until, 1 as pods_known
    from known_periods('Pod', start, stop)
    join gpu_nodes using (cluster)
    union all by name
    select cluster, node_uid, known_from as since, known_to as until, 1 as claims_known
    from known_periods('ResourceClaim', start, stop)
    join gpu_nodes using (cluster)
    union all by name
    select cluster, node_uid, booted_at as since, 1 as booted
    from gpu_nodes
),

edges as (
    select cluster, node_uid, unnest([since, coalesce(until, 'infinity')]) as moment, unnest([1, -1]) as direction,
        * exclude (cluster, node_uid, since, until)
    from influences
    union all by name
    select cluster, node_uid, case when valid_from > first_seen_at then valid_from else '-infinity' end as moment,
        {physical: physical, usable: usable, advertised: advertised, unit: unit, status: status, unschedulable: unschedulable} as offer
    from offers_of_nodes
),

levels as (
    select
        cluster, node_uid, moment as since,
        lead(moment, 1, 'infinity') over in_turn as until,
        last(any_offer ignore nulls) over in_turn as offer,
        round(coalesce(sum(columns(['requested', 'cards', 'faulty', 'detected', 'expected', 'watched', 'pods_known', 'claims_known', 'booted'])) over in_turn, 0), 6)
    from (
        select cluster, node_uid, moment, any_value(offer) as any_offer,
            sum(direction * columns(['requested', 'cards', 'faulty', 'detected', 'expected', 'watched', 'pods_known', 'claims_known', 'booted']))
        from edges
        group by cluster, node_uid, moment
    )
    window in_turn as (partition by cluster, node_uid order by moment)
    qualify since < stop and until > start
),

divided as (
    select
        cluster, node_uid, since, until,
        offer.physical as total,
        least(total / nullif(offer.advertised, 0), 1) as cards_per_request,
        case when booted = 0 then total else 0 end as starting,
        case when booted > 0 and watched = 0 then total else 0 end as unwatched,
        case
            when watched = 0 or booted = 0 or faulty = 0 then 0
            -- A node that has lost some of its cards runs pods on the others.
            when offer.status = 'not_allocatable' and detected = 0 then total - coalesce(offer.usable, 0)
            else total
        end as broken,
        total - unwatched - starting - broken as working,
        case
            when offer.status = 'none_advertised' then false
            when offer.unit = 'dra' then claims_known > 0
            else offer.unit = 'device' and pods_known > 0
        end as is_use_known,
        case
            when is_use_known and offer.status <> 'not_ready'
                then least(cards + coalesce(requested * cards_per_request, 0), working)
            else 0
        end as allocated,
        case when offer.unschedulable or expected > 0 then working - allocated else 0 end as cordoned,
        case when is_use_known then working - allocated - cordoned else 0 end as idle
    from levels
)

select cluster, node_uid, since, until, total, cards_per_request, allocated, idle, broken, cordoned, starting,
    total - allocated - idle - broken - cordoned - starting as "unknown"
from divided
