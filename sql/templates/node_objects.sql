-- One row per version of an object of a custom kind that has the column node_name, with its declared columns as text.
create macro node_objects() as table
select
    null::varchar as cluster, null::varchar as kind, null::varchar as uid, null::varchar as name,
    null::varchar as node_name, null::map(varchar, varchar) as fields, null::timestamptz as valid_from,
    null::timestamptz as valid_to
where false
{versions}
