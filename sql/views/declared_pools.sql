-- One row per declared pool in the latest known state, under the cluster that holds its nodes.
--
-- cluster: By the config's pool_clusters, else where its Machines' nodes are, else GKE's context name, else the declared name; its own cluster if it names none.
-- pool: The pool's name.
-- declared_in: The cluster that holds the declaration.
-- uid: The declaration's uid in node_pools.
-- is_observed: False if the warehouse has no observation of that cluster.
-- is_per_zone: True if its counts are per zone, as GKE's are.
-- zones: What its counts are multiplied by: the zones it declares, else those with nodes, else 3 in a region, else 1.
create view declared_pools as
with known as (
    select distinct cluster as known_name from landmark_observations()
),

-- A declaration may leave out its project or location. It still finds its cluster if only one fits.
on_gke as (
    select p.cluster, uid, min(known_name) as context_name
    from node_pools as p
    join known
        on split_part(known_name, '_', 1) = 'gke'
        and split_part(known_name, '_', 2) = coalesce(project, split_part(known_name, '_', 2))
        and split_part(known_name, '_', 3) = coalesce(location, split_part(known_name, '_', 3))
        and split_part(known_name, '_', 4) = target_cluster
    group by all
    having count(*) = 1
),

-- Cluster API's name for a cluster need not be the warehouse's. One whose Machines have nodes that no cluster shows
-- gets its namespace too, since it is not another of that name.
by_machines as (
    select
        m.cluster, namespace, target_cluster,
        coalesce(
            first(n.cluster order by n.cluster is null, m.valid_from desc, n.cluster),
            case when count(m.node_name) > 0 then namespace || '/' || target_cluster end
        ) as machines_name
    from machines_history as m
    left join nodes as n on lower(n.provider_id) = lower(m.provider_id) and coalesce(m.node_name = n.node_name, true)
    group by m.cluster, namespace, target_cluster
),

placed as (
    select
        coalesce(
            settings.value,
            machines_name,
            case when project is not null and location is not null then context_name end,
            known_name, context_name, p.target_cluster, p.cluster
        ) as cluster,
        pool, p.cluster as declared_in, p.uid, zone_count, location,
        kind in ('ContainerNodePool', 'KubeformNodePool') as is_per_zone
    from node_pools as p
    left join settings on settings.name = 'pool_cluster' and settings.key = p.target_cluster
    left join known on known_name = p.target_cluster
    left join on_gke on on_gke.cluster = p.cluster and on_gke.uid = p.uid
    left join by_machines as m
        on p.kind = 'MachineDeployment' and m.cluster = p.cluster and m.namespace = p.namespace and m.target_cluster = p.target_cluster
),

spread as (
    select cluster, pool, nullif(count(distinct zone), 0) as zones_with_nodes
    from nodes
    group by all
)

select
    cluster,
    pool,
    declared_in,
    uid,
    cluster in (select known_name from known) as is_observed,
    is_per_zone,
    case
        when not is_per_zone then 1
        else coalesce(zone_count, zones_with_nodes, case when regexp_matches(location, '\d$') then 3 else 1 end)
    end as zones
from placed
left join spread using (cluster, pool)
