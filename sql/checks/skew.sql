-- A pool has a kubelet that is newer than the API server, or more minor versions behind it than the threshold.
--
-- threshold: 3
-- key: pool
-- unknown: select cluster, 'the server''s version is unknown' from clusters where kubernetes_minor(server_version) is null and nodes > 0 union select cluster, 'a kubelet''s version is unknown' from nodes where kubernetes_minor(kubelet_version) is null and not is_virtual
select cluster, pool, format('kubelets {} to {}, server {}', oldest_kubelet, newest_kubelet, server_version) as detail
from upgrade_progress
where skew_status = 'newer_than_server'
    or (skew_status <> 'unknown' and target_minor - kubernetes_minor(oldest_kubelet) > $threshold)
    -- Before 1.25, Kubernetes allows two.
    or (skew_status = 'too_old' and $threshold <= 3)
