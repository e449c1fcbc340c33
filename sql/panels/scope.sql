-- Every cluster, with what the filters and the freshness line need.
select cluster, state, tags, first_ok_at, greatest(last_ok_at, last_error_at, retired_at) as last_attempt_at
from clusters
order by cluster
