-- Where do nodes differ from what their pool declares?
--
-- needs: NodePool|ContainerNodePool|KubeformNodePool|MachineDeployment
-- unless: select cluster from declared_pools where cluster <> declared_in
-- unknown: select distinct cluster, 'the image of some Karpenter nodes, or of their class, is unknown' from node_class_images where is_drifted is null
-- shows: cluster pool
with members as (
    -- A difference is a whole pool's, so a pool has every attribute that one of its nodes has.
    select distinct cluster, pool, attributes, is_wanted from (select *, $attributes from nodes)
),

drift as (
    -- A pool whose cluster was never observed is found under the cluster that declares it.
    select $unpacked * rename (cluster as target), if(field = 'cluster', declared_in, cluster) as cluster
    from pool_drift
    left join members using (cluster, pool)
    where is_wanted or not $is_by_label
)

select $by target as cluster, pool, field, declared, observed, nodes, declared_in, is_stale,
    array_to_string(node_names, ' ') as node_names
from drift
join $scope using (cluster)
order by $order target, pool, field, declared, observed
