-- Rows of snapshots, among which are at least these: for each cluster and kind, the last 21 good ones, those dated in
-- the future, and each UTC month's first and last of each status and cluster_uid; and for nodes, each retirement and
-- the snapshots on both sides of a retirement and of each end of a backfill. Which others it gives is not defined.
--
-- A reader that has the warehouse's cache of these rows replaces this definition.
create macro ledger_landmarks() as table
select cluster, kind, taken_at, status, error_class, error, server_version, cluster_uid, source
from snapshots
