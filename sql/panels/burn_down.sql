-- Nodes by kubelet minor, the oldest at the bottom.
select ts, coalesce('1.' || kubelet_minor, 'unknown') as kubelet, sum(nodes)::bigint as nodes
from fleet_series($start, $stop, $step)
where cluster in $clusters and nodes > 0
group by ts, kubelet_minor
order by kubelet_minor, ts
