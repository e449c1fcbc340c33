-- Where do nodes differ from what their pool declares?
with drift as (
    -- A pool whose cluster was never observed is found under the cluster that declares it.
    select * rename (cluster as target), if(field = 'cluster', declared_in, cluster) as cluster
    from pool_drift
)

select $by target as cluster, pool, field, declared, observed, nodes, declared_in, is_stale
from drift
join $scope using (cluster)
order by $by target, pool, field, declared, observed
