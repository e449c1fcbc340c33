-- The rows of the ledger that the summaries need to be right from {since} on: those since then, the last one before,
-- and the landmarks. `ledger` has the rows from the start of that month.
with earlier as (
    select cluster, kind, taken_at, status, error_class, error, server_version, cluster_uid, source
    from ledger
    semi join (
        select cluster, max(taken_at) as taken_at from ledger
        where kind = 'Node' and status <> 'failed' and taken_at < {since}
        group by cluster
    ) using (cluster, taken_at)
    where kind = 'Node'
    union
    from landmarks where kind = 'Node' and taken_at < {since}
)

select * exclude (digest) from ledger where kind = 'Node' and taken_at >= {since}
union all by name
from earlier
