-- One row per observation: a Node snapshot with status ok.
create view observations as
select cluster, taken_at, object_count, server_version, cluster_uid, source
from snapshots
where kind = 'Node' and status = 'ok' and taken_at <= latest_true_time()
