-- One row per version of a machine and part of a UTC day in which its cluster's pods are known: what pods could
-- request there from offered_from to offered_to. GPUs are as the scheduler counts them, so a time slice is one.
create macro allocatable_between(start, stop) as table
select
    day, cluster, node_uid, node_name, pool, provider, region, zone, instance_type, capacity_type,
    cpu_allocatable, memory_allocatable_bytes, gpu_allocatable,
    greatest(valid_from, known_from) as offered_from,
    least(valid_to, known_to) as offered_to
from (
    select
        *,
        coalesce(list_sum([
            quantity(entry.value) for entry in map_entries(allocatable) if gpu_resource(entry.key) = 'device'
        ]), 0)::double as gpu_allocatable
    from nodes_history
    where not is_virtual and valid_from <= utc(stop) and (valid_to is null or valid_to > utc(start))
)
join pod_coverage_days(start, stop) using (cluster)
where periods_overlap(valid_from, valid_to, known_from, known_to)
