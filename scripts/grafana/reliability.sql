-- Availability is the share of the observed hours in which a machine had no fault. Planned work is no fault.
--
-- title: Reliability by cluster
-- width: 24
@faults_and_hours

select cluster,
    round(1 - sum(down_hours) / nullif(sum(hours), 0), 6)::float8 as availability,
    case when sum(hours) > 0 or sum(faults) > 0 then sum(faults) end as faults,
    round(sum(rated) * 24000 / nullif(sum(hours), 0), 2)::float8 as faults_per_1000_node_days,
    round(sum(hours) / 24, 2)::float8 as node_days
from parts
group by cluster
order by availability nulls first, cluster
