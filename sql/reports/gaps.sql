-- When was a cluster not observed, and was it the cluster or the collector?
--
-- range: 7d
-- gaps: shown
select $by cluster, state, started_at, ended_at, hours, attempts, error_class, error, is_stale
from coverage_between($start, $stop)
join $scope using (cluster)
where is_gap
order by $by started_at, cluster, state
