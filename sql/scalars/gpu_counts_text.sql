-- A node's GPUs in words.
create macro gpu_counts_text(physical, advertised, allocatable) as
format('{} physical, {} advertised, {} allocatable', coalesce(physical::varchar, 'unknown'), advertised, allocatable)
