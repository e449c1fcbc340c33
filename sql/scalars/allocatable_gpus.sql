-- The GPUs in a map of resources as the scheduler counts them, so that a time slice is one.
create macro allocatable_gpus(resources) as coalesce(list_sum([
    coalesce(try_cast(entry.value as double), quantity(entry.value)::double) for entry in map_entries(resources)
    if case when contains(entry.key, '/') then gpu_resource(entry.key) = 'device' end
]), 0)
