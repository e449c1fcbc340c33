-- One row per NodeClaim.
select name, node_name, pool, instance_type, capacity_type, zone, created_at, expires_at, disruption_reason
from node_claims_at($at)
where cluster = $cluster
