-- Nodes that had the same name in one cluster count together.
--
-- title: The 100 nodes with the most faults
-- width: 24
@faults_and_hours

select cluster, node_name, sum(faults) as faults,
    round(1 - sum(down_hours) / nullif(sum(hours), 0), 6)::float8 as availability
from parts
group by cluster, node_name
having sum(faults) > 0
order by faults desc, availability, cluster, node_name
limit 100
