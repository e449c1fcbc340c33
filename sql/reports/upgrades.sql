-- How far along is each pool's upgrade, and is its version still supported?
--
-- first: cluster pool status
-- shows: cluster pool
with present as (
    select *, $attributes from nodes
)

select $by cluster, pool, server_version, oldest_kubelet, newest_kubelet, on_target, nodes, share_on_target, skew_status,
    end_of_life, scope.is_stale, is_end_of_life, status, service, support, end_of_extended_support
from (select $unpacked * from upgrades_of('present'))
join $scope as scope using (cluster)
where nodes > 0 and ($below is null or unversioned_nodes > 0 or coalesce(compare_versions(oldest_kubelet, $below) < 0, true))
order by $order status in ('ok', 'unknown'), share_on_target, version_key(oldest_kubelet), cluster, pool
