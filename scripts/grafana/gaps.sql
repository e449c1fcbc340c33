-- When a cluster was not observed. What the other panels show of these times is incomplete.
--
-- title: Gaps in the record
select cluster, state, started_at, ended_at, hours, error
from ${schema}.coverage
where @is_chosen and is_gap and started_at <= @stop and (ongoing or ended_at > @start)
order by started_at desc, cluster
