-- The rows of node_lifetimes for the nodes that had not gone before `start`, which is a TIMESTAMPTZ.
create macro node_lifetimes_since(start) as table
with lives as (
    select
        cluster,
        node_uid,
        min(valid_from) as first_seen_at,
        max(valid_from) as last_version_at,
        arg_max_null(valid_to, valid_from) as gone_at,
        nullif(list_unique(list(nullif(boot_id, ''))), 0) - 1 as reboots,
        known_sum(max(gpu_count), count(*) - count(gpu_count)) as gpu_count,
        coalesce(sum(epoch_us(valid_to) - epoch_us(valid_from)), 0)
            < epoch_us(coalesce(gone_at, last_version_at)) - epoch_us(first_seen_at) as was_absent
    from nodes_history
    group by cluster, node_uid
),

breaks as (
    select
        cluster,
        coalesce(list(taken_at) filter (cause in ('first', 'resumed')), []) as resumed,
        coalesce(list(taken_at) filter (cause = 'rebuilt'), []) as rebuilt,
        coalesce(list(taken_at) filter (cause = 'retired'), []) as retired,
        -- Pruning can leave rows that start before the first observation left.
        min(taken_at) as record_starts_at
    from cluster_breaks
    group by cluster
),

tainted as (
    select
        cluster,
        node_uid,
        valid_to,
        list_sort(list(taint_text(key, value, effect))) as last_taints,
        min(removal_hint(key)) as removal_hint
    from taints_history
    where valid_to is null or valid_to >= start
    group by all
),

dated as (
    select
        l.*,
        n.node_name, n.pool, n.instance_type, n.capacity_type, n.zone, n.region, n.provider, n.instance_id,
        n.is_virtual, n.cpu_capacity, n.memory_capacity_bytes, n.created_at,
        coalesce(s.taken_at, l.last_version_at) as last_seen_at,
        greatest(
            least(n.created_at, l.first_seen_at),
            b.record_starts_at,
            list_max([t for t in b.resumed if t <= l.first_seen_at])
        ) as started_at,
        l.first_seen_at <= b.record_starts_at or list_contains(b.resumed || b.rebuilt, l.first_seen_at) as preexisting,
        case
            when list_contains(b.retired, l.gone_at) then 'retired'
            when list_contains(b.rebuilt, l.gone_at) then 'rebuilt'
            when l.gone_at is not null then 'removed'
        end as ended_by
    from (from lives where gone_at is null or gone_at >= start) as l
    join nodes_history as n on n.cluster = l.cluster and n.node_uid = l.node_uid and n.valid_from = l.last_version_at
    left join breaks as b on b.cluster = l.cluster
    left join snapshot_steps_between(start, timestamptz '9999-12-31') as s on s.cluster = l.cluster and s.next_at is not distinct from l.gone_at
)

select
    d.cluster,
    d.node_uid,
    node_name,
    coalesce(pool, 'unknown') as pool,
    coalesce(instance_type, 'unknown') as instance_type,
    coalesce(capacity_type, 'unknown') as capacity_type,
    coalesce(zone, 'unknown') as zone,
    created_at,
    started_at,
    first_seen_at,
    last_seen_at,
    gone_at,
    preexisting,
    ended_by,
    case when ended_by = 'removed' then round(
        hours_between(least(created_at, first_seen_at), last_seen_at) + hours_between(last_seen_at, gone_at) / 2, 6
    ) end as lifetime_hours,
    reboots,
    was_absent,
    coalesce(t.last_taints, []) as last_taints,
    case when ended_by = 'removed' then t.removal_hint end as removal_hint,
    provider,
    region,
    instance_id,
    is_virtual,
    cpu_capacity,
    memory_capacity_bytes,
    gpu_count
from dated as d
left join tainted as t on t.cluster = d.cluster and t.node_uid = d.node_uid and t.valid_to is not distinct from d.gone_at
