-- One row per stretch of a cluster's record: observed, or a gap and its cause.
--
-- state: observed, failing (attempts failed), silent (no attempt for stale_after: the collector was down) or retired.
-- is_gap: True when failing or silent.
-- started_at: The stretch's first attempt; for a silence, the last attempt before it.
-- ended_at: Where the next stretch starts. NULL while it is ongoing.
-- ongoing: True for the cluster's last stretch.
-- hours: Its length, up to now if it is ongoing.
-- attempts: The snapshots tried in it.
-- error_class: The kind of failure. A new kind starts a new stretch.
-- error: The stretch's first failure in words.
create view coverage as
from coverage_between(timestamptz '0001-01-01', timestamptz '9999-12-31')
