-- How far along is each pool's upgrade, and is its version still supported?
select $by cluster, pool, server_version, oldest_kubelet, newest_kubelet, on_target, nodes, share_on_target, skew_status,
    end_of_life, scope.is_stale
from upgrade_progress
join $scope as scope using (cluster)
where nodes > 0 and ($below is null or coalesce(version_key(oldest_kubelet) < version_key($below), true))
order by $by skew_status in ('ok', 'unknown'), share_on_target, version_key(oldest_kubelet), cluster, pool
