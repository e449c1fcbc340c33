-- The pods that were on it when it went bad or began to be drained, as the report impact counts them.
$impact_steps
select observed_at, event, cause, namespace, pod_name as name, workload_kind, workload, is_known
from hurt
where node_uid = $uid
order by workload_kind in ('DaemonSet', 'StaticPod'), observed_at, event, cause, namespace, name
