-- One row per change in the objects of custom kinds that named one node in its life, in the words of node_events.
create macro node_object_events(in_cluster, named, start, stop) as table
with versions as (
    select
        *,
        kind || ' ' || name as object,
        case when lag(valid_to) over in_turn = valid_from then lag(fields) over in_turn end as fields_before,
        lead(valid_from) over in_turn is distinct from valid_to as is_last
    from node_objects()
    where cluster = in_cluster and node_name = named and coalesce(valid_to > start, true) and valid_from < stop
    window in_turn as (partition by kind, uid order by valid_from)
)

select
    greatest(valid_from, start) as observed_at, 'object_linked' as event, object as field, null::varchar as old_value,
    nullif(array_to_string([e.key || '=' || e.value for e in map_entries(fields) if e.key <> 'node_name'], ', '), '') as new_value
from versions
where fields_before is null
union all
select valid_from, 'object_changed', object || ': ' || key, fields_before[key], fields[key]
from (select *, unnest(map_keys(fields_before)) as key from versions)
where fields_before[key] is distinct from fields[key]
union all
select valid_to, 'object_unlinked', object, null, null
from versions
where is_last and valid_to <= stop
