-- Where nodes differ from their pool's declaration in the latest known state.
select cluster, pool, field, declared, observed, nodes
from pool_drift
where cluster in $clusters
order by cluster, pool, field, observed
