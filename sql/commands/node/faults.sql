-- The faults of some nodes, each given as [cluster, uid], the earliest first.
select started_at, ended_at, hours, cluster, node_uid, node_name, class, planned, was_seen, evidence
from node_faults
where list_contains($nodes::varchar[][], [cluster, node_uid])
order by started_at, cluster, node_uid
