-- One row per node that was there from start to stop, and has no charge of known cost in that time.
select cluster, node_name, bool_and(source = 'estimated') as is_estimated
from node_costs_between($start, $stop)
group by cluster, node_uid, node_name
having not bool_or(source = 'billed')
order by all
