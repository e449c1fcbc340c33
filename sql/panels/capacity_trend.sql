-- Nodes by capacity type. Unknown means that no label says.
select ts, capacity_type, sum(nodes)::bigint as nodes
from fleet_series($start, $stop, $step)
where cluster in $clusters and nodes > 0
group by ts, capacity_type
order by ts, capacity_type
