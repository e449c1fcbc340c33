-- The landmarks of `ledger`: the few rows that say how each cluster's record begins, ends and is divided.
-- The macro ledger_landmarks lists them. Choosing again from the landmarks and some new rows gives the same as choosing
-- from the whole ledger, unless the new rows are of a retirement or a backfill, or fall within a backfill.
with months as (
    select cluster, kind, unnest([min(taken_at), max(taken_at)]) as taken_at
    from ledger
    where taken_at <= now()
    group by cluster, kind, status, cluster_uid, utc_month(taken_at)
),

latest as (
    select cluster, kind, unnest(max(taken_at, 21)) as taken_at
    from ledger
    where status = 'ok' and taken_at <= now()
    group by cluster, kind
),

turns as (
    select cluster, kind, taken_at
    from (
        select cluster, kind, taken_at, status, (status, starts_with(source, 'prometheus:')) as sort
        from ledger
        where kind = 'Node' and status <> 'failed' and cluster in (
            select cluster from ledger where kind = 'Node' and (status = 'retired' or starts_with(source, 'prometheus:'))
        )
    )
    window in_turn as (partition by cluster order by taken_at)
    qualify status = 'retired' or sort <> lag(sort) over in_turn or sort <> lead(sort) over in_turn
)

select cluster, kind, taken_at, status, error_class, error, server_version, cluster_uid, source
from ledger
semi join (from months union all from latest union all from turns) using (cluster, kind, taken_at)
where taken_at <= now()
union all
select cluster, kind, taken_at, status, error_class, error, server_version, cluster_uid, source
from ledger
where taken_at > now()
