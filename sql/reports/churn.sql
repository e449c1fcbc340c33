-- How many nodes came and went each day?
--
-- range: 30d
-- groups: cluster pool capacity_type
-- trend: added removed
-- no_row: 0
-- note: These are lower bounds: a node that came and went between two snapshots is not counted.
select day, $by
    sum(added)::bigint as added,
    sum(removed)::bigint as removed,
    sum(interrupted)::bigint as interrupted,
    sum(virtual_added)::bigint as virtual_added,
    sum(virtual_removed)::bigint as virtual_removed,
    bool_or(is_stale) as is_stale
from churn_daily
join $scope using (cluster)
where day between utc_day($start) and utc_day($stop)
group by all
order by all
