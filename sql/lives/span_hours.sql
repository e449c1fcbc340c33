-- The rows of a table of node_spans, which is given by its name, with the hours of node_hours_daily.
create macro span_hours(spans_table) as table
select
    *,
    hours_between(counted_from, surely_until) as hours_min,
    hours_between(counted_from, possibly_until) as hours_max,
    node_hours(counted_from, surely_until, possibly_until) as hours,
    case when is_virtual then 0 else hours * cpu_capacity end as cpu_hours,
    case when is_virtual then 0 else hours * gpu_count end as gpu_hours,
    case when is_virtual then 0 else hours_min * gpu_count end as gpu_hours_min,
    case when is_virtual then 0 else hours_max * gpu_count end as gpu_hours_max,
    case when is_virtual then 0 else hours * memory_capacity_bytes / 2 ** 30 end as memory_gib_hours
from query_table(spans_table)
