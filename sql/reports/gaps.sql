-- When was a cluster not observed, and was it the cluster or the collector?
--
-- range: 7d
select $by cluster, state, started_at, ended_at, hours, attempts, error_class, error, is_stale
from coverage
join $scope using (cluster)
where is_gap and started_at <= $stop and (ongoing or ended_at > $start)
order by $by started_at, cluster, state
