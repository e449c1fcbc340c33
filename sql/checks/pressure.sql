-- A node has been short of memory, disk or process ids for the threshold.
--
-- threshold: 5m
select cluster, node_name, min(least(last_transition_at, valid_from)) as since, string_agg(type, ', ' order by type) as detail
from conditions
join cluster_cadence using (cluster)
left join (select distinct cluster, node_name, true as is_open from findings where check_name = 'pressure' and ended_at is null)
    using (cluster, node_name)
where type like '%Pressure' and (
    (status = 'True' and (last_transition_at is null or confirmed_at - least(last_transition_at, valid_from) >= $threshold))
    -- A node that has fallen silent is not known to have recovered.
    or (status <> 'False' and is_open)
)
group by all
