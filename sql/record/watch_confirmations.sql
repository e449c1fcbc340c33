-- For a cluster under watch, the last observation that the watch wrote and the last time that it was still following.
--
-- These are kept beside the tables. A reader that has them replaces this definition.
create macro watch_confirmations() as table
select null::varchar as cluster, null::timestamptz as taken_at, null::timestamptz as confirmed_at
where false
