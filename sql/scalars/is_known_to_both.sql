-- Whether a difference between a backfilled node and a real one is a change, and not what the metrics lack or respell.
create macro is_known_to_both(event, field, old_value, new_value) as
case
    when event in ('added', 'first_seen', 'removed', 'record_ended', 'tainted', 'untainted') then true
    when old_value is null or new_value is null then false
    when lower(old_value) = lower(new_value) then false
    when event = 'resource_changed' then quantity(old_value) is distinct from quantity(new_value)
    else event <> 'address_changed' and field <> 'pod_cidrs' and not starts_with(field, 'node-role.kubernetes.io/')
end
