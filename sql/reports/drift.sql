-- Where do nodes differ from what their pool declares?
--
-- needs: NodePool|ContainerNodePool|KubeformNodePool
-- unless: select cluster from declared_pools where cluster <> declared_in
with labelled as (
    -- A difference is a whole pool's, so a pool has every label that one of its nodes has.
    select distinct cluster, pool, only_labels(nodes.labels, $label_keys) as labels, true as is_wanted
    from nodes
    where has_labels(nodes.labels, $wanted_labels)
),

drift as (
    -- A pool whose cluster was never observed is found under the cluster that declares it.
    select $labels * rename (cluster as target), if(field = 'cluster', declared_in, cluster) as cluster
    from pool_drift
    left join labelled using (cluster, pool)
    where is_wanted or len($wanted_labels) = 0
)

select $by target as cluster, pool, field, declared, observed, nodes, declared_in, is_stale
from drift
join $scope using (cluster)
order by $by target, pool, field, declared, observed
