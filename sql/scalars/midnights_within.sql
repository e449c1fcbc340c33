-- The UTC midnights, in microseconds, that start the days of a period which lie in a range and are not in the future.
create macro midnights_within(since, until, start, stop) as
utc_midnights(greatest(since, start), least(until, least(stop, now()) + to_microseconds(1)))
