-- The GPUs of one unit of gpu_resource(), device or share, in a map of resources. A time slice is one device.
create macro gpus_in(resources, unit) as coalesce(list_sum([
    coalesce(try_cast(entry.value as double), quantity(entry.value)::double) for entry in map_entries(resources)
    if case when contains(entry.key, '/') then gpu_resource(entry.key) = unit end
]), 0)
