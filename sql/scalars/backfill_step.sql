-- For the source of a snapshot that was backfilled from Prometheus, the seconds between its steps. NULL for a real one.
create macro backfill_step(source) as
case when starts_with(source, 'prometheus:') then try_cast(split_part(source, ';step=', -1) as bigint) end
