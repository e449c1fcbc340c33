-- A node's faults, the latest first.
select started_at, ended_at, hours, class, planned, evidence, ongoing, observed_at
from node_faults
where cluster = $cluster and node_uid = $uid
order by started_at desc
