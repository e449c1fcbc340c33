-- How long after a snapshot the record has a gap, unless another follows: the cluster's stale_after, or for a backfilled
-- snapshot, a step and a half.
create macro holds_for(source, stale_after) as coalesce(to_seconds(backfill_step(source) * 3 // 2), stale_after)
