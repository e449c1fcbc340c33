-- A node that is as old as the threshold has GPUs that no pod can use, and that was not planned.
--
-- threshold: 15m
select cluster, node_name, gpu_counts_text(physical, advertised, allocatable) as detail
from gpu_inventory
join cluster_cadence using (cluster)
anti join (from open_faults() where is_excused) using (cluster, node_uid)
left join (select distinct cluster, node_name, true as is_open from findings where check_name = 'unusable_gpus' and ended_at is null)
    using (cluster, node_name)
where (status in ('not_allocatable', 'none_advertised') and coalesce(confirmed_at - created_at >= $threshold, true))
    -- A node that is down has not got its GPUs back.
    or (status = 'not_ready' and is_open)
