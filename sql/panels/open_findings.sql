-- The findings of "nodeledger check" that have not ended, the oldest first. An age counts from the run that found it.
select check_name, cluster, node_name, subject, now() - started_at as age, detail
from findings
where ended_at is null and (cluster is null or list_contains($clusters, cluster))
order by started_at, check_name, cluster, subject
