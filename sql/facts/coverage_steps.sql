-- One row per cluster, kind and time at which what is known of that kind changes, and for nodes also per day's first
-- attempt. Every statement of what was observed comes from these. kind_coverage joins them into stretches.
--
-- grain: cluster kind started_at state
-- inputs: snapshots Event
-- time: started_at
--
-- started_at: When the state begins. It lasts until the next row's.
-- state: observed, silent or retired, or for nodes also failing, as in kind_coverage.
-- attempts: For nodes, the snapshots tried until the next row.
-- error_class: The kind of failure.
-- error: The first failure in words.
select cluster, kind, started_at, state, attempts, error_class, error
from (from list_coverage_steps(start, stop, null) union all by name from event_coverage_steps(start, stop))
