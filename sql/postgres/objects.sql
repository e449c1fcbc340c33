-- One row per relation of a PostgreSQL schema, with its columns in order, and per function, with () after its name.
select
    relname::text as name,
    array(select attname::text from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum) as columns
from pg_class as c
join pg_namespace as n on n.oid = relnamespace
where nspname = {schema}
union all
select proname || '()', array[]::text[]
from pg_proc
join pg_namespace as n on n.oid = pronamespace
where nspname = {schema}
