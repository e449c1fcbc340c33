-- The macro T_at, made once for each append-only table.
create macro {table}_at(moment) as table
with seen as (
    select *
    from {table}_history
    -- A time that was pruned would otherwise look like a quiet one.
    where seen_at <= (
        select case
            when utc(moment) < pruned.horizon::timestamptz
                then error('{table} was pruned before ' || pruned.horizon || '. Ask for that time or a later one.')
            else utc(moment)
        end
        from (select max(value) as horizon from settings where name = 'horizon' and key = '{table}') as pruned
    )
)

{latest}
