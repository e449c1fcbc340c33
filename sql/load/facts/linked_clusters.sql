-- The clusters that have an instance in common with another, and so may share its charges.
select distinct unnest(list(distinct cluster))
from bill_keys('nodes_history')
group by instance_key
having min(cluster) <> max(cluster)
