-- One row per period in which a cluster's Events were collected along with its nodes. It is made of the intervals
-- between observations that have an Event snapshot in their later half, or one that reaches back into them.
--
-- started_at: The observation at which the period starts.
-- ended_at: The observation at which it ends.
create view event_coverage as
from event_coverage_between(timestamptz '0001-01-01', timestamptz '9999-12-31')
