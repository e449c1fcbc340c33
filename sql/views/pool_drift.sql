-- One row per difference between a declared pool and its nodes in the latest known state, and per value observed.
-- Only what the pool declares and its nodes report is compared.
--
-- cluster: The cluster that holds the pool's nodes.
-- pool: The pool.
-- field: node_count, machine_type, version, spot, labels, taints, accelerators, requirements, image, or cluster if that was never observed.
-- declared: What the pool declares. GKE's counts are per zone, and an autoscaler's bounds read 1..5.
-- observed: What its nodes have instead, or absent. A pool with no nodes has a node_count of 0, unless it may scale to none.
-- nodes: How many nodes that is about.
-- declared_in: The cluster that holds the declaration.
-- node_names: Those nodes, sorted. NULL for node_count and cluster.
create view pool_drift as
with pools as materialized (
    select d.*, p.* exclude (cluster, pool, uid)
    from declared_pools as d
    join node_pools as p on p.cluster = d.declared_in and p.uid = d.uid
),

-- A MachineDeployment's nodes are also found through its Machines, whatever pool the rules give them.
membership as (
    select declared_in, uid, node_uid from pools join nodes using (cluster, pool)
    union
    select declared_in, p.uid, node_uid
    from pools as p
    join machines_history as m on m.cluster = p.declared_in and m.namespace = p.namespace and m.pool = p.name
    join nodes as n on n.cluster = p.cluster and lower(n.provider_id) = lower(m.provider_id) and n.node_name = m.node_name
    where p.kind = 'MachineDeployment' and coalesce(m.valid_to > n.created_at, true)
),

members as materialized (
    select
        p.*, n.node_uid, n.node_name, n.instance_type, n.kubelet_version, n.capacity_type, n.zone, n.gpu_count, n.gpu_model,
        n.labels as node_labels
    from pools as p
    join membership using (declared_in, uid)
    join nodes as n using (cluster, node_uid)
),

-- An autoscaler's bounds replace the size, which is then only where the pool started.
bounds as (
    select
        cluster, pool, declared_in, uid, zones, is_per_zone, is_observed,
        (is_per_zone or node_count is null) and coalesce(min_nodes, max_nodes) is not null as scales,
        case when scales then min_nodes else node_count end as fewest,
        case when scales then max_nodes else node_count end as most,
        case when scales then concat(coalesce(min_nodes, 0), '..', max_nodes) else coalesce(node_count::varchar, 'any') end as declared
    from pools
),

zone_sizes as (
    select declared_in, uid, case when is_per_zone then zone end as counted_zone, count(*) as node_total
    from members
    group by all
),

sizes as (
    -- Nodes that do not say their zone are taken to be spread evenly.
    select bounds.*, case when counted_zone is null then node_total / zones else node_total end as size, node_total
    from bounds
    join zone_sizes using (declared_in, uid)
    union all
    select bounds.*, 0, 0
    from bounds
    join (
        select declared_in, uid, count(*) as filled from zone_sizes group by all having count(counted_zone) = count(*)
    ) using (declared_in, uid)
    where filled < zones
),

wanted_taints as (
    select
        cluster, pool, declared_in, node_uid, node_name,
        unnest(from_json(taints, '[{"key": "varchar", "value": "varchar", "effect": "varchar"}]')) as wanted
    from members
),

taint_checks as (
    select
        w.cluster, pool, declared_in, w.node_name,
        taint_text(wanted.key, wanted.value, wanted.effect) as declared,
        list_sort(list(taint_text(t.key, t.value, t.effect)) filter (t.key is not null)) as found
    from wanted_taints as w
    left join taints as t on t.cluster = w.cluster and t.node_uid = w.node_uid and t.key = wanted.key
    group by w.cluster, pool, declared_in, w.node_uid, w.node_name, declared
),

differences as (
    select cluster, pool, declared_in, 'node_count' as field, declared, printf('%g', size) as observed, node_total,
        null::varchar as node_name
    from sizes
    where size < fewest or size > most
    union all
    select cluster, pool, declared_in, 'node_count', declared, '0', 0, null
    from bounds
    anti join zone_sizes using (declared_in, uid)
    -- Karpenter adds nodes only on demand. A GKE pool that declares no size at all is still meant to have some.
    where is_observed and (fewest > 0 or (is_per_zone and declared = 'any'))
    union all
    select cluster, pool, declared_in, 'cluster', cluster, 'absent', 0, null
    from pools
    where not is_observed
    union all
    select cluster, pool, declared_in, 'machine_type', machine_type, instance_type, 1, node_name
    from members
    where lower(machine_type) <> lower(instance_type)
    union all
    -- 1.29 stands for any 1.29, and a word such as latest for anything.
    select cluster, pool, declared_in, 'version', version, kubelet_version, 1, node_name
    from members
    where version_key(version) is not null and kubernetes_minor(kubelet_version) is not null
        and not starts_with(translate(ltrim(kubelet_version, 'v'), '-+', '..') || '.', translate(ltrim(version, 'v'), '-+', '..') || '.')
    union all
    select cluster, pool, declared_in, 'spot', spot::varchar, (capacity_type = 'spot')::varchar, 1, node_name
    from members
    where spot <> (capacity_type = 'spot')
    union all
    select cluster, pool, declared_in, 'labels', concat(wanted.key, '=', wanted.value),
        coalesce(wanted.key || '=' || node_labels[wanted.key], 'absent'), 1, node_name
    from (select *, unnest(map_entries(labels)) as wanted from members)
    where node_labels[wanted.key] is distinct from coalesce(wanted.value, '')
    union all
    select cluster, pool, declared_in, 'taints', declared, coalesce(array_to_string(found, ', '), 'absent'), 1, node_name
    from taint_checks
    where found is null or not list_contains(found, declared)
    union all
    select cluster, pool, declared_in, 'accelerators', concat_ws(' x ', wanted.count, wanted.type),
        concat_ws(' x ', coalesce(gpu_count::varchar, 'unknown'), gpu_model), 1, node_name
    from (select *, unnest(from_json(accelerators, '[{"type": "varchar", "count": "int"}]')) as wanted from members)
    where wanted.count <> gpu_count or wanted.type <> node_labels['cloud.google.com/gke-accelerator']
    union all
    select cluster, pool, declared_in, 'requirements',
        concat_ws(' ', wanted.key, wanted.operator, array_to_string(wanted.values, ',')), node_labels[wanted.key], 1, node_name
    from (
        select *, unnest(from_json(requirements, '[{"key": "varchar", "operator": "varchar", "values": ["varchar"]}]')) as wanted
        from members
    )
    where node_labels[wanted.key] is not null
        and not meets_requirement(node_labels[wanted.key], wanted.operator, wanted.values)
        -- These two have rows of their own.
        and not (wanted.key = 'node.kubernetes.io/instance-type' and machine_type is not null)
        and not (wanted.key = 'karpenter.sh/capacity-type' and coalesce(spot <> (capacity_type = 'spot'), false))
    union all
    select cluster, pool, cluster, 'image', array_to_string(selected_images, ' '), image_id, 1, node_name
    from node_class_images
    where is_drifted
)

select cluster, pool, field, declared, observed, sum(node_total)::bigint as nodes, declared_in,
    list_sort(list(node_name) filter (node_name is not null)) as node_names
from differences
group by all
