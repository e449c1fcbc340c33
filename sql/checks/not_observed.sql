-- A cluster was never observed, or is stale and has not been observed for the threshold.
--
-- threshold: 0s
-- means: unknown
select cluster, last_ok_at as since, concat_ws(': ', replace(state, '_', ' '), case when last_error_at > coalesce(last_ok_at, '-infinity') then last_error_class end) as detail
from clusters
where state = 'never_seen' or (state = 'stale' and age >= $threshold)
