-- One row per version of a pod and UTC day that it touches from start to stop. Join it to allocatable_between by
-- cluster, node_name and day, which also leaves out the time in which pods are not known.
create macro pod_days_between(start, stop) as table
select
    make_timestamp(unnest(utc_midnights(greatest(valid_from, first_at), least(valid_to, last_at))))::date as day,
    cluster, node_name,
    coalesce(namespace, 'unknown') as namespace, workload_kind, workload,
    cpu_request, memory_request_bytes, gpu_request, valid_from, valid_to
from pods_history
join (
    select cluster, min(known_from) as first_at, max(known_to) as last_at
    from pod_coverage_between(start, stop)
    group by cluster
) using (cluster)
where valid_from <= utc(stop) and (valid_to is null or valid_to > utc(start))
