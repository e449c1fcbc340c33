-- The attempts to list one kind from start to stop, and each cluster's nearest attempt of each status on either side.
-- The times are TIMESTAMPTZ. It reads the ledger only in the months of the range, but all of it if start is NULL.
create macro snapshots_around(listed_kind, start, stop) as table
with ledger as not materialized (
    select cluster, taken_at, status, source from snapshots where kind = listed_kind
),

landmarks as not materialized (
    select cluster, taken_at, status, source from ledger_landmarks() where kind = listed_kind
)

select cluster, max(taken_at) as taken_at, status, arg_max_null(source, taken_at) as source
from (from ledger where taken_at >= utc_month(start) union all from landmarks)
where taken_at < start
group by cluster, status
union all
from ledger where taken_at between start and stop
union all
select cluster, min(taken_at), status, arg_min_null(source, taken_at)
from (from ledger where taken_at < utc_month(stop) + to_hours(31 * 24) union all from landmarks)
where taken_at > stop and taken_at >= start
group by cluster, status
