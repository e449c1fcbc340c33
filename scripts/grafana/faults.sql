-- Planned work is left out. Several faults between two snapshots count as one.
--
-- title: Faults that began each UTC day
-- draw: bars
@faults_and_hours

select day::timestamp at time zone 'UTC' as time, cluster as metric,
    case when sum(hours) > 0 or sum(faults) > 0 then sum(faults)::float8 end as value
from parts
group by 1, 2
order by 1, 2
