-- True if an id, in any letter case, is in one of two lists.
create macro is_called(own_ids, other_ids, wanted_id) as list_contains([upper(id) for id in own_ids || other_ids], upper(trim(wanted_id)))
