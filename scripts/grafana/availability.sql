-- A day on which a cluster was not observed has no point.
--
-- title: Availability each UTC day
-- draw: lines
-- unit: percentunit
-- decimals: 3
@faults_and_hours

select day::timestamp at time zone 'UTC' as time, cluster as metric,
    round(1 - sum(down_hours) / nullif(sum(hours), 0), 6)::float8 as value
from parts
group by 1, 2
order by 1, 2
