-- How many findings are open, by check and cluster.
select check_name, coalesce(cluster, '') as cluster, count(*) as findings
from findings
where ended_at is null
group by all
order by all
