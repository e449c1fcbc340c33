-- Every cluster, with what the filters, the trends and the freshness line need.
select
    cluster, state, tags, nodes, server_version, first_ok_at, last_ok_at, stale_at, stale_after,
    greatest(last_ok_at, last_error_at, retired_at) as last_attempt_at,
    exists (from ledger_landmarks() where cluster = clusters.cluster and taken_at > latest_true_time()) as is_future_dated,
    cluster_rank, ready_nodes
from clusters
join $cluster_ranks using (cluster)
order by cluster
