-- The rows of software_exposure with its nodes counted at a time, for a table of versions that is given by its name,
-- grouped by its column `attributes` too.
create macro software_of(versions_table, moment) as table
with stacks as (
    select
        cluster, pool, kubelet_version, kernel_version, container_runtime_version, os_image, node_image,
        attributes,
        count(*) filter (is_there and not is_virtual) as real_nodes,
        count(*) filter (is_there and is_virtual) as virtuals,
        min(valid_from) as first_seen_at,
        max(coalesce(valid_to, 'infinity')) as last_end
    from (select *, valid_from <= utc(moment) and utc(moment) < coalesce(valid_to, 'infinity') as is_there from query_table(versions_table))
    group by all
),

parts as (
    select
        *,
        unnest(['kubelet', 'kernel', 'runtime', 'os', 'node_image']) as component,
        unnest([kubelet_version, kernel_version, container_runtime_version, os_image, node_image]) as reported
    from stacks
),

versions as materialized (
    select
        cluster,
        coalesce(pool, 'unknown') as pool,
        attributes,
        component,
        coalesce(nullif(reported, ''), 'unknown') as version,
        sum(real_nodes)::bigint as nodes,
        sum(virtuals)::bigint as virtual_nodes,
        min(first_seen_at) as first_seen_at,
        nullif(max(last_end), 'infinity') as ended_at
    from parts
    group by all
),

endings as (
    select distinct cluster, ended_at from versions
),

-- The snapshot before an ending is in the same month, or else is a landmark.
last_sightings as (
    select cluster, ended_at, max(taken_at) as taken_at
    from (
        select e.*, taken_at, kind, status
        from endings as e
        join snapshots as s on s.cluster = e.cluster and utc_month(s.taken_at) = utc_month(ended_at) and s.taken_at < ended_at
        union all
        select e.*, taken_at, kind, status
        from endings as e
        join ledger_landmarks() as l on l.cluster = e.cluster and l.taken_at < coalesce(ended_at, 'infinity')
    )
    where kind = 'Node' and status <> 'failed' and taken_at <= latest_true_time()
    group by cluster, ended_at
)

select
    v.cluster, pool, component, version, v.nodes, v.virtual_nodes, first_seen_at,
    s.taken_at as last_seen_at,
    case when state <> 'stale' then v.ended_at end as cleared_at,
    state = 'stale' as is_stale,
    attributes
from versions as v
join clusters as c on c.cluster = v.cluster
left join last_sightings as s on s.cluster = v.cluster and s.ended_at is not distinct from v.ended_at
