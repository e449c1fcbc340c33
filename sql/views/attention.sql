-- One row per finding on a node in the latest known state. Booting is not a finding. Ages are taken at the cluster's confirmed_at in cluster_cadence.
--
-- pool: The node's pool, or unknown.
-- finding: not_ready, planned_work (a fault that was expected), pressure, condition (any other bad one), cordoned (for a day), stuck_deleting (for an hour), flapping (Ready lost 3 times in a day), gpus_not_allocatable or too_old (90 days, unless it is virtual).
-- since: When it began, as far as is known.
-- detail: The finding in words.
-- is_stale: True if the cluster is stale, so the finding may be over.
create view attention as
with present as materialized (
    select
        cluster, node_uid, node_name, pool, ready, ready_status, unschedulable, created_at, deletion_requested_at,
        is_virtual, confirmed_at, stale_at
    from nodes
    join cluster_cadence using (cluster)
),

bad as materialized (
    select
        cluster, node_uid, type,
        min(least(last_transition_at, valid_from)) as since,
        min(concat_ws(': ', reason, message)) as cause
    from conditions
    where is_fault(type, status)
    group by all
),

cordons as (
    select cluster, node_uid, coalesce(max(valid_to) filter (not unschedulable), min(valid_from)) as seen_at
    from nodes_history
    semi join (from present where unschedulable) using (cluster, node_uid)
    group by all
),

cordon_taints as (
    select cluster, node_uid, min(added_at) as added_at
    from taints
    where key = 'node.kubernetes.io/unschedulable'
    group by all
),

known_faults as materialized (
    select cluster, node_uid, started_at, ongoing, planned, signals, evidence from node_faults
),

failing as materialized (
    from known_faults where ongoing and planned is null
),

findings as (
    select cluster, node_uid, 'not_ready' as finding, since,
        concat_ws(': ', 'Ready is ' || coalesce(ready_status, 'absent'), nullif(cause, '')) as detail
    from present
    left join (from bad where type = 'Ready') using (cluster, node_uid)
    where not ready and (ready_status is null or (cluster, node_uid) in (select cluster, node_uid from failing))
    union all
    select cluster, node_uid, 'planned_work', started_at, planned || ': ' || evidence
    from known_faults
    where ongoing and planned is not null
    union all
    select cluster, node_uid, case when type like '%Pressure' then 'pressure' else 'condition' end, since,
        concat_ws(': ', type, nullif(cause, ''))
    from bad
    join present using (cluster, node_uid)
    where type <> 'Ready' and (ready or confirmed_at >= boot_ends_at(created_at, null) or type like '%Pressure')
    union all
    select cluster, node_uid, 'cordoned', least(seen_at, added_at) as since,
        'cordoned for ' || floor(hours_between(since, confirmed_at))::bigint || ' hours'
    from cordons
    join present using (cluster, node_uid)
    left join cordon_taints using (cluster, node_uid)
    where hours_between(since, confirmed_at) >= 24
    union all
    select cluster, node_uid, 'stuck_deleting', deletion_requested_at, 'deletion was asked for, and a finalizer holds it'
    from present
    where hours_between(deletion_requested_at, confirmed_at) >= 1
    union all
    select cluster, node_uid, 'flapping', min(started_at), 'lost Ready ' || count(*) || ' times in a day'
    from known_faults
    join present using (cluster, node_uid)
    where planned is null and 'Ready' in signals and hours_between(started_at, confirmed_at) <= 24
    group by cluster, node_uid
    having count(*) >= 3
    union all
    select cluster, node_uid, 'gpus_not_allocatable', started_at, gpu_counts_text(physical, advertised, allocatable)
    from gpu_inventory
    join failing using (cluster, node_uid)
    where status in ('not_allocatable', 'none_advertised') and 'GPUs' in signals
    union all
    select cluster, node_uid, 'too_old', created_at, floor(hours_between(created_at, confirmed_at) / 24)::bigint || ' days old'
    from present
    where not is_virtual and hours_between(created_at, confirmed_at) >= 90 * 24
)

select cluster, node_uid, node_name, coalesce(pool, 'unknown') as pool, finding, since, detail, now() > stale_at as is_stale
from findings
join present using (cluster, node_uid)
