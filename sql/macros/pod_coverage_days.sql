-- The rows of pod_coverage_between, cut at each UTC midnight, with their day.
create macro pod_coverage_days(start, stop) as table
select
    cluster,
    make_timestamp(midnight)::date as day,
    greatest(c.known_from, make_timestamptz(midnight)) as known_from,
    least(c.known_to, make_timestamptz(midnight + 86400000000)) as known_to
from (select *, unnest(utc_midnights(known_from, known_to)) as midnight from pod_coverage_between(start, stop)) as c
