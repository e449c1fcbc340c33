-- True if a map of labels has one of the wanted values for each key, as in [{key: 'team', allowed: ['a', 'b']}].
-- The value unknown stands for no such label.
create macro has_labels(all_labels, wanted_labels) as
case
    when len(wanted_labels) = 0 then true
    else list_bool_and([list_contains(each.allowed, coalesce(all_labels[each.key], 'unknown')) for each in wanted_labels])
end
