-- One row per node, as kubectl would show it, and where it runs.
select
    node_name as name,
    if(ready, 'Ready', if(ready_status = 'False', 'NotReady', 'Unknown')) || if(unschedulable, ',SchedulingDisabled', '') as status,
    array_to_string(roles, ',') as roles,
    kubelet_version as version,
    pool,
    instance_type,
    zone,
    internal_ip,
    created_at
from nodes_at($at)
where cluster = $cluster
