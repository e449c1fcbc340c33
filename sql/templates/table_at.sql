-- The macro T_at, made once for each history table.
create macro {table}_at(moment) as table
select *
from {versions}
where valid_from <= utc(moment) and (valid_to is null or valid_to > utc(moment))
    -- A time that was pruned would otherwise look like a small fleet.
    and (
        select case
            when utc(moment) < pruned.horizon::timestamptz
                then error('{table} was pruned before ' || pruned.horizon || '. Ask for that time or a later one.')
            else true
        end
        from (select max(value) as horizon from settings where name = 'horizon' and key = '{table}') as pruned
    )
