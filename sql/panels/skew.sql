-- How far each pool's kubelets are from its API server in the latest known state, the furthest first.
select cluster, pool, share_on_target, on_target, nodes, oldest_kubelet, server_version, skew_status, end_of_life, is_end_of_life
from upgrade_progress
where cluster in $clusters and nodes > 0
order by skew_status in ('ok', 'unknown'), share_on_target, version_key(oldest_kubelet), cluster, pool
