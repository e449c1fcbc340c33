-- The rows of node_spans_between for the chosen nodes, cut where a tag or a label changed, with is_stale, the tags and
-- labels to group by, month, and the hours of node_hours_daily.
select
    *,
    strftime(day, '%Y-%m') as month,
    hours_between(counted_from, surely_until) as hours_min,
    hours_between(counted_from, possibly_until) as hours_max,
    (hours_min + hours_max) / 2 as hours,
    case when is_virtual then 0 else hours * cpu_capacity end as cpu_hours,
    case when is_virtual then 0 else hours * memory_capacity_bytes / 2 ** 30 end as memory_gib_hours,
    case when is_virtual then 0 else hours * gpu_count end as gpu_hours
from (
    select * exclude (scope_from, scope_to) replace (
        greatest(spans.counted_from, scope_from) as counted_from,
        greatest(least(spans.surely_until, scope_to), spans.counted_from, scope_from) as surely_until,
        least(spans.possibly_until, scope_to) as possibly_until,
        coalesce(provider, 'unknown') as provider,
        coalesce(region, 'unknown') as region,
        coalesce(instance_id, 'unknown') as instance_id
    )
    from node_spans_between($start, $stop, by_day := list_has_any($groups, ['day', 'month'])) as spans
    join $node_scope using (cluster, node_uid)
    where spans.counted_from < scope_to and (scope_from < spans.possibly_until or scope_from <= spans.counted_from)
)
