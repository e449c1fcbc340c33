-- One row per pod.
select name, namespace, node_name, workload_kind, workload, cpu_request, memory_request_bytes, gpu_request, qos_class
from pods_at($at)
where cluster = $cluster
