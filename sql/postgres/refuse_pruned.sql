-- The body of a PostgreSQL function that each T_at calls. A time that was pruned would otherwise look like a small fleet.
declare
    horizon text := (select max(value) from {settings} where name = 'horizon' and key = pruned_table);
begin
    if moment < horizon::timestamptz then
        raise exception '% was pruned before %. Ask for that time or a later one.', pruned_table, horizon;
    end if;
    return true;
end
