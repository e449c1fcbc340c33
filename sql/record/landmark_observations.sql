-- The observations among ledger_landmarks, which include each cluster's first and its last 21.
create macro landmark_observations() as table
select cluster, taken_at, server_version, cluster_uid, source
from ledger_landmarks()
where kind = 'Node' and status = 'ok'
