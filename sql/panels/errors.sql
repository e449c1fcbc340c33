-- Failed attempts in the window by class, the latest first.
select error_class, cluster, kind, count(*) as attempts, max(taken_at) as last_at, arg_max(error, taken_at) as last_error
from snapshots
where status = 'failed' and cluster in $clusters and taken_at between $start and $stop
group by error_class, cluster, kind
order by last_at desc, cluster, kind
