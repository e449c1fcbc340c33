-- When was a cluster not observed, and was it the cluster or the collector?
--
-- range: 7d
-- gaps: shown
-- shows: cluster
-- day: utc_day(started_at)
select $by cluster, state, started_at, ended_at, hours, attempts, error_class, error, is_stale
from (select $calendar * from coverage_within($start, $stop))
join $scope using (cluster)
where is_gap and (ongoing or ended_at > $start)
order by $order started_at, cluster, state
