-- One row per snapshot that set a cluster's nodes (an observation or a retirement), with the next such snapshot.
-- Join next_at to a valid_to, NULL included, to find the last observation that showed a version.
--
-- next_at: The time of the next one. NULL for the last.
-- next_status: The status of the next one.
create view snapshot_steps as
select cluster, taken_at, status, lead(taken_at) over in_turn as next_at, lead(status) over in_turn as next_status,
    source
from snapshots
where kind = 'Node' and status in ('ok', 'retired') and taken_at <= latest_true_time()
window in_turn as (partition by cluster order by taken_at)
