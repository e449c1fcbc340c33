-- For each cluster, the time before which the stored facts have its rows.
--
-- The manifest has these. A reader replaces this definition.
create macro stored_facts() as table
select null::varchar as cluster, null::timestamptz as facts_until
where false
