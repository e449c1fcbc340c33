-- The rows of node_spans for the chosen nodes, cut where a tag or an attribute changed, with is_stale, all that they
-- are grouped by, and the hours of node_hours_daily.
with cut as (
    select $calendar * exclude (scope_from, scope_to) replace (
        greatest(spans.counted_from, scope_from) as counted_from,
        greatest(least(spans.surely_until, scope_to), spans.counted_from, scope_from) as surely_until,
        least(spans.possibly_until, scope_to) as possibly_until
    )
    from (
        select day, cluster, node_uid, node_name, pool, zone, instance_type, capacity_type, is_virtual, cpu_capacity,
            memory_capacity_bytes, gpu_count, valid_from, counted_from, surely_until, possibly_until
        -- A cluster whose only snapshot ends the range has its nodes too.
        from node_spans($start, $stop + to_microseconds($is_to_the_end::int), by_day := $is_by_time)
    ) as spans
    $join_scope
    where spans.counted_from < scope_to and (scope_from < spans.possibly_until or scope_from <= spans.counted_from)
)

from span_hours('cut')
