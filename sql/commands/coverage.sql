-- The stretches of some kinds that touch a range, and that need no word of their own or a different one: all but the
-- gaps. A retirement lasts until the next observation. `is_closed` says that a stretch has its last instant too.
--
-- Leaving the other kinds out of the ledger spares working out their last day.
with snapshots as not materialized (
    from main.snapshots where kind in $kinds
),

chosen as (
    from coverage_steps_within(timestamptz '0001-01-02 00:00:00Z', timestamptz '9999-01-01 00:00:00Z')
    where kind in $kinds and cluster in $clusters
),

stretches as (
    select *, kind in ('Node', 'Event') and lead(state) over (partition by cluster, kind order by started_at, state) = 'silent' as is_closed
    from coverage_stretches('chosen')
)

select cluster, kind, state, started_at,
    case when state = 'retired' then lead(started_at) over in_turn else ended_at end as over_at,
    coalesce(is_closed, false),
    lead(started_at) over in_turn is null as is_last
from stretches
where state not in ('failing', 'silent')
window in_turn as (partition by cluster, kind order by started_at, state)
qualify is_last or (started_at <= $stop + interval 1 hour and over_at >= $start)
order by cluster, started_at, state
