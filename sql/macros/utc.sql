-- A TIMESTAMPTZ from a time, a date, 'now' or an age such as '7d'. What has no zone is UTC, whatever the connection's.
create macro utc(moment) as
case
    when moment::varchar = 'now' then now()
    when regexp_full_match(moment::varchar, '\d+[smhdw]')
        then now() - to_seconds(
            regexp_extract(moment::varchar, '\d+')::bigint
            * [1, 60, 3600, 86400, 604800][instr('smhdw', right(moment::varchar, 1))]
        )
    when regexp_matches(moment::varchar, ':\d\d(\.\d+)?\s*[-+A-Za-z]') then moment::varchar::timestamptz
    else make_timestamptz(epoch_us(moment::varchar::timestamp))
end
