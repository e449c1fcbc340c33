-- The versions of pods that touch start to stop, with what they requested. They are cut where their namespace's labels
-- changed. `shares` is as card_shares.
create macro pods_between(start, stop) as table
with versions as not materialized (
    select
        cluster, node_name, coalesce(columns(['namespace', 'workload_kind', 'workload']), 'unknown'),
        cpu_request, memory_request_bytes, gpu_request, labels as pod_labels, extra, valid_from, valid_to
    from pods_history
    where valid_from <= stop and (valid_to is null or valid_to > start)
),

cut as not materialized (
    from labelled('versions', start, stop)
)

-- Few pods have GPUs, and the others' JSON need not be read.
select * exclude (extra), null as shares from cut where coalesce(gpu_request, 0) = 0
union all
select * exclude (extra), card_shares(extra) from cut where gpu_request <> 0
