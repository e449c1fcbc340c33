-- The incidents in which nodes were seen not to be Ready: those that have not ended, then the largest.
select started_at, cluster, nodes, ended_at, hours, zones, pools, reasons, node_names, observed_at
from $report_incidents
join $cluster_ranks using (cluster)
where type = 'Ready' and was_seen
order by case when ended_at is null then cluster_rank end nulls last, nodes desc, started_at desc, cluster
