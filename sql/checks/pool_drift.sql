-- A pool differs from its declaration in at least the threshold's number of nodes, or lacks nodes that it declares.
--
-- threshold: 1
-- key: pool field
-- needs: NodePool|ContainerNodePool|KubeformNodePool|MachineDeployment
-- unless: select cluster from declared_pools where cluster <> declared_in
select
    -- A pool whose cluster was never observed is found under the cluster that declares it.
    case when field = 'cluster' then declared_in else pool_drift.cluster end as cluster,
    pool,
    field,
    string_agg(concat(observed, ', declared ', declared), '; ' order by declared, observed) as detail
from pool_drift
group by all
having sum(nodes) >= $threshold or min(nodes) = 0
