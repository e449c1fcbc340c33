-- The findings of "nodeledger check" that have not ended. An age counts from the run that found it.
select check_name, cluster, node_name, subject, now() - started_at as age, detail
from findings
left join $cluster_ranks using (cluster)
where ended_at is null and (cluster is null or list_contains($clusters, cluster))
order by cluster_rank nulls first, started_at, check_name, subject
