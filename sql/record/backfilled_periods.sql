-- One row per stretch of a cluster's record that was backfilled from Prometheus. Images, volumes, boot ids and most
-- labels are unknown in it, although their tables have no rows.
--
-- started_at: The stretch's first snapshot.
-- ended_at: The real snapshot that follows it. NULL if there is none.
create view backfilled_periods as
with backfilled as materialized (
    select cluster, taken_at from ledger_landmarks() where starts_with(source, 'prometheus:')
),

real_snapshots as (
    select cluster, taken_at
    from ledger_landmarks()
    semi join backfilled using (cluster)
    where kind = 'Node' and status <> 'failed' and backfill_step(source) is null
)

select b.cluster, min(b.taken_at) as started_at, r.taken_at as ended_at
from backfilled as b
asof left join real_snapshots as r on r.cluster = b.cluster and b.taken_at < r.taken_at
group by b.cluster, r.taken_at
