-- One row per stretch of a cluster's record of nodes: observed, or a gap and its cause. kind_coverage has every kind.
--
-- grain: cluster started_at state
-- inputs: Node
-- time: ended_at
-- begins: started_at
-- open: true as ongoing, null::double as hours
-- changing: attempts
--
-- state: observed, failing (attempts failed), silent (no attempt for stale_after, as that was then: the collector was down), lost (repair went on without rows) or retired.
-- is_gap: True when failing, silent or lost.
-- started_at: The stretch's first attempt; for a silence, the last attempt before it.
-- ended_at: Where the next stretch starts. NULL while it is ongoing.
-- ongoing: True for the cluster's last stretch.
-- hours: Its length, up to now if it is ongoing.
-- attempts: The snapshots tried in it.
-- error_class: The kind of failure. A new kind starts a new stretch.
-- error: The stretch's first failure in words.
with snapshots as not materialized (
    from main.snapshots where kind = 'Node'
),

node_steps as (
    from coverage_steps_within(timestamptz '0001-01-02 00:00:00Z', timestamptz '9999-01-01 00:00:00Z') where kind = 'Node'
)

select
    cluster, state,
    state in ('failing', 'silent', 'lost') as is_gap,
    started_at, ended_at,
    ended_at is null as ongoing,
    round(greatest(hours_between(started_at, coalesce(ended_at, now())), 0), 3) as hours,
    attempts, error_class, error
from coverage_stretches('node_steps')
