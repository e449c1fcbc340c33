-- The macro T_at, made once for each history table.
create macro {table}_at(moment) as table
-- This branch has no rows. It is there to refuse a time that was pruned, which would otherwise look like a small fleet.
select {table}_history.*
from settings
left join {table}_history on false
where case
    when settings.name <> 'horizon' or settings.key <> '{table}' then false
    when utc(moment) < settings.value::timestamptz
        then error('{table} was pruned before ' || settings.value || '. Ask for that time or a later one.')
    else false
end
union all
select *
from {versions}
where valid_from <= utc(moment) and (valid_to is null or valid_to > utc(moment))
