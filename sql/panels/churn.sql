-- Nodes added and removed on each UTC day. A lower bound: polling misses short-lived nodes.
select day, sum(added)::bigint as added, sum(removed)::bigint as removed, sum(interrupted)::bigint as interrupted
from churn_daily
where cluster in $clusters and day between utc_day($start) and utc_day($stop)
group by day
order by day
