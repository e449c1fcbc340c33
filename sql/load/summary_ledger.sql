-- The rows of the ledger that the summaries need to be right from {since} on: those since then, and a few landmarks.
with earlier as not materialized (
    select cluster, taken_at, status, cluster_uid from ledger where kind = 'Node' and taken_at < {since}
),

landmarks as (
    select cluster, unnest(list_prepend(min(taken_at), max(taken_at, 21))) as taken_at
    from earlier
    group by cluster, status, cluster_uid
),

retirements as (
    select cluster, taken_at from earlier where status = 'retired'
),

comebacks as (
    select cluster, unnest([retirements.taken_at, min(earlier.taken_at)]) as taken_at
    from retirements
    join earlier using (cluster)
    where earlier.status = 'ok' and earlier.taken_at > retirements.taken_at
    group by cluster, retirements.taken_at
)

select * from ledger where kind = 'Node' and taken_at >= {since}
union all
select *
from ledger
semi join (from landmarks union all from retirements union all from comebacks) using (cluster, taken_at)
where kind = 'Node' and taken_at < {since}
