-- One row per change to a node. A birth or a death is one event.
--
-- grain: observed_at cluster node_uid event field old_value new_value
-- inputs: Node
-- time: observed_at
--
-- observed_at: The first snapshot that showed the change. It happened after the snapshot before.
-- pool: The node's pool then, or unknown.
-- event: first_seen (preexisting), added, removed, record_ended (with a retired or rebuilt cluster), rebooted, ready_changed, condition_changed, cordoned, uncordoned, tainted, untainted, deletion_requested, kubelet_changed, os_changed, label_changed or resource_changed.
-- field: The column, condition type, label key, taint key or resource that changed.
-- old_value: The value before. NULL if there was none.
-- new_value: The value after. NULL if there is none.
with versions as not materialized (
    from bridged('nodes_history', start, stop)
),

periods as materialized (
    select cluster, node_uid, node_name, coalesce(pool, 'unknown') as pool, valid_from, valid_to
    from versions
),

-- A version's edge that no other version shares is a birth or a death.
turns as materialized (
    select cluster, node_uid, observed_at, any_value(node_name) as node_name, any_value(pool) as pool, bool_or(is_start) as is_birth
    from (select *, unnest([valid_from, valid_to]) as observed_at, unnest([true, false]) as is_start from periods)
    where observed_at between start and stop
    group by cluster, node_uid, observed_at
    having count(*) = 1
),

breaks as materialized (
    from cluster_breaks
),

births_and_deaths as (
    select
        t.cluster, node_uid, node_name, pool, observed_at,
        case
            when not is_birth then case when b.cause is null then 'removed' else 'record_ended' end
            when b.cause is not null or observed_at < record.starts_at then 'first_seen'
            else 'added'
        end as event,
        case when not is_birth then b.cause end as new_value
    from turns as t
    left join breaks as b on b.cluster = t.cluster and b.taken_at = t.observed_at
    left join (select cluster, min(taken_at) as starts_at from breaks group by cluster) as record on record.cluster = t.cluster
),

own_changes as (
    select
        later.cluster, later.node_uid, later.node_name, coalesce(later.pool, 'unknown') as pool,
        later.valid_from as observed_at,
        unnest(node_differences(earlier, later), recursive := true)
    from versions as earlier
    join versions as later
        on later.cluster = earlier.cluster and later.node_uid = earlier.node_uid and later.valid_from = earlier.valid_to
),

child_rows as (
    select cluster, node_uid, valid_from, valid_to, type as field, null as taint, status as value,
        pruned_before('conditions') as horizon
    from bridged('conditions_history', start, stop)
    where type <> 'Ready'
    union all
    select cluster, node_uid, valid_from, valid_to, key, taint_text(key, value, effect), taint_text(key, value, effect),
        pruned_before('taints')
    from bridged('taints_history', start, stop)
),

child_edges as (
    select *, unnest([valid_from, valid_to]) as observed_at, unnest([true, false]) as is_start
    from child_rows
),

child_changes as (
    select
        cluster, node_uid, observed_at, field, taint,
        max(value) filter (not is_start) as old_value,
        max(value) filter (is_start) as new_value
    from child_edges
    anti join turns using (cluster, node_uid, observed_at)
    where observed_at between start and stop and observed_at >= horizon
    group by cluster, node_uid, observed_at, field, taint
    having old_value is distinct from new_value
)

select observed_at, cluster, node_uid, node_name, pool, event, null::varchar as field, null::varchar as old_value, new_value
from births_and_deaths
union all
select observed_at, cluster, node_uid, node_name, pool, event, field, old_value, new_value
from own_changes
where is_known_to_both(event, field, old_value, new_value)
    or (cluster, observed_at) not in (select cluster, unnest([started_at, coalesce(ended_at, 'infinity')]) from backfilled_periods)
union all
select
    observed_at, c.cluster, c.node_uid, node_name, pool,
    case when taint is null then 'condition_changed' when new_value is null then 'untainted' else 'tainted' end,
    field, old_value, new_value
from child_changes as c
join periods as p
    on p.cluster = c.cluster and p.node_uid = c.node_uid
    and p.valid_from <= observed_at and observed_at < coalesce(p.valid_to, 'infinity')
