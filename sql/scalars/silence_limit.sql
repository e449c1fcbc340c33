-- How long a silence may last after an attempt: the setting stale_after, else three times the median interval up to
-- that attempt, which is in microseconds, else a day if there were under three intervals.
--
-- It has whole seconds and no days, so that adding it to a time gives the same in every zone.
create macro silence_limit(median_interval, intervals, source) as to_seconds(ceil(coalesce(
    (select max(try_cast(value as double)) from settings where name = 'stale_after_seconds'),
    -- A watch writes often in a busy spell, and then by default only every 15 minutes.
    case when intervals >= 3 then greatest(3 * median_interval / 1e6, case when source = 'watch' then 2700 end) end,
    86400
)))
