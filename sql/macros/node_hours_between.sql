-- The rows of node_hours_daily, counting only the hours from start to stop. Without `by_day`, a stay's hours all fall
-- on its first day, which is faster for totals.
create macro node_hours_between(start, stop, by_day := true) as table
with counted as (
    select
        * exclude (counted_from, surely_until, possibly_until),
        sum(epoch_us(surely_until) - epoch_us(counted_from)) / 3600000000 as hours_min,
        sum(epoch_us(possibly_until) - epoch_us(counted_from)) / 3600000000 as hours_max
    from node_spans_between(start, stop, by_day := by_day)
    group by all
)

select
    day, cluster, node_uid, node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id, is_virtual,
    hours_min,
    hours_max,
    (hours_min + hours_max) / 2 as hours,
    case when is_virtual then 0 else hours * cpu_capacity end as cpu_hours,
    case when is_virtual then 0 else hours * gpu_count end as gpu_hours,
    case when is_virtual then 0 else hours_min * gpu_count end as gpu_hours_min,
    case when is_virtual then 0 else hours_max * gpu_count end as gpu_hours_max,
    case when is_virtual then 0 else hours * memory_capacity_bytes / 2 ** 30 end as memory_gib_hours
from counted
