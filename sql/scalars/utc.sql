-- A TIMESTAMPTZ from a time, a date, 'now' or an age such as '7d'. What has no zone is UTC, whatever the connection's.
--
-- DuckDB copies a macro's argument to each place that names it. The lambda names it once, so that a subquery that is
-- passed down through several macros is not planned hundreds of times.
create macro utc(moment) as list_transform(
    [moment::varchar],
    lambda time_text: case
        when time_text = 'now' then now()
        when regexp_full_match(time_text, '\d+[smhdw]')
            then now() - to_seconds(
                regexp_extract(time_text, '\d+')::bigint * [1, 60, 3600, 86400, 604800][instr('smhdw', right(time_text, 1))]
            )
        when regexp_matches(time_text, ':\d\d(\.\d+)?\s*[-+A-Za-z]') then time_text::timestamptz
        else make_timestamptz(epoch_us(time_text::timestamp))
    end
)[1]
