-- The keys whose values differ between two maps, as a list of changes named `event`, with `prefix` before each key.
create macro map_differences(event_name, prefix, old_map, new_map) as
case when old_map is distinct from new_map then [
    {event: event_name, field: prefix || map_key, old_value: old_map[map_key], new_value: new_map[map_key]}
    for map_key in list_distinct(list_concat(map_keys(old_map), map_keys(new_map)))
    if old_map[map_key] is distinct from new_map[map_key]
] end
