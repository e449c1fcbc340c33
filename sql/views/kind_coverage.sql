-- One row per stretch of a cluster's record in which one kind was known, or was not. A kind is not known before its first row.
--
-- state: observed, silent (it was not listed in time), failing (attempts to list nodes failed), retired, pruned or lost.
-- started_at: When the stretch starts.
-- ended_at: Where the next stretch starts. NULL for the last one.
-- attempts: For nodes, the snapshots tried in it.
-- error_class: The kind of failure. A new kind starts a new stretch.
-- error: The stretch's first failure in words.
create view kind_coverage as
with all_steps as (
    from coverage_steps
)

select cluster, kind, state, started_at, ended_at, attempts, error_class, error
from coverage_stretches('all_steps')
