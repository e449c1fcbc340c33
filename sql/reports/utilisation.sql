-- How much of the nodes' CPU, memory and GPUs did pods request?
--
-- range: 7d
-- groups: cluster pool provider region zone instance_type capacity_type node_name day month namespace workload workload_kind
-- by: cluster pool
-- needs: Pod
-- note: These are requests, not usage. Each is an average over the time in which pods were collected, which takes extra_kinds = ["Pod"].
with known as materialized (
    -- The hours that each cluster's averages are taken over.
    select distinct
        cluster,
        day,
        sum(hours_between(known_from, known_to)) over (
            partition by
                cluster,
                case when list_contains($groups, 'day') then day end,
                case when list_contains($groups, 'month') then strftime(day, '%Y-%m') end
        ) as known_hours
    from pod_coverage_days($start, least($stop, utc($at)))
),

-- A node gets a row on the days when its pods are not known too, with no figures.
machines as (
    from allocatable_between($start, $stop)
    join known using (cluster, day)
    union all by name
    select *, greatest(valid_from, $start, day::timestamp at time zone 'UTC') as offered_from, offered_from as offered_to
    from (
        select
            cluster, node_uid, node_name, pool, provider, region, zone, instance_type, capacity_type, valid_from,
            make_timestamp(unnest(utc_midnights(
                greatest(valid_from, $start),
                greatest(least(valid_to, last_ok_at, $stop), greatest(valid_from, $start) + interval 1 microsecond)
            )))::date as day
        from nodes_history
        join cluster_cadence using (cluster)
        where not is_virtual and valid_from <= $stop and (valid_to is null or valid_to > $start)
            and (last_ok_at >= $start or $start = $stop)
            and (valid_from < $stop or valid_from = first_ok_at or $start = $stop)
    )
    anti join known using (cluster, day)
),

-- A namespace or a workload is measured against all the nodes of its other groups, which `whole` stands for.
offered as materialized (
    select *, hash($by 0) as whole
    from (
        select
            * replace (
                coalesce(pool, 'unknown') as pool,
                coalesce(provider, 'unknown') as provider,
                coalesce(region, 'unknown') as region,
                coalesce(zone, 'unknown') as zone,
                coalesce(instance_type, 'unknown') as instance_type,
                coalesce(capacity_type, 'unknown') as capacity_type
            ),
            strftime(day, '%Y-%m') as month,
            '(unknown)' as namespace, '(unknown)' as workload, '(unknown)' as workload_kind,
            greatest(offered_from, scope_from) as chosen_from,
            least(offered_to, scope_to) as chosen_to
        from machines
        join $node_scope using (cluster, node_uid)
        where share_within(offered_from, offered_to, scope_from, scope_to) > 0
    )
),

room as (
    select whole, sum(cpu_allocatable * weight) as cpus, sum(memory_allocatable_bytes * weight) as bytes,
        nullif(sum(gpu_allocatable * weight), 0) as gpus
    from (select *, hours_between(chosen_from, chosen_to) / known_hours as weight from offered)
    group by whole
),

requests as (
    select o.* exclude (namespace, workload, workload_kind, valid_from), p.namespace, p.workload, p.workload_kind,
        cpu_request, memory_request_bytes, gpu_request,
        hours_between(greatest(p.valid_from, chosen_from), least(p.valid_to, chosen_to)) / known_hours as weight
    from pod_days_between($start, $stop) as p
    join offered as o using (cluster, node_name, day)
    where periods_overlap(p.valid_from, p.valid_to, chosen_from, chosen_to) and known_hours is not null
    union all by name
    select *, 0 as cpu_request, 0 as memory_request_bytes, 0 as gpu_request, 0 * known_hours as weight
    from offered
    where known_hours is null or not list_has_any($groups, ['namespace', 'workload', 'workload_kind'])
),

asked as (
    select $by whole,
        sum(cpu_request * weight) as cpu, sum(memory_request_bytes * weight) as memory, sum(gpu_request * weight) as gpu,
        bool_or(is_stale) as is_stale
    from requests
    group by all
)

select $by
    round(cpu, 3) as cpu_requested,
    round(cpus, 3) as cpu_allocatable,
    round(100 * cpu / nullif(cpus, 0), 1) as cpu_percent,
    round(memory / 2 ** 30, 3) as memory_requested_gib,
    round(bytes / 2 ** 30, 3) as memory_allocatable_gib,
    round(100 * memory / nullif(bytes, 0), 1) as memory_percent,
    case when gpus is not null then round(gpu, 3) end as gpu_requested,
    round(gpus, 3) as gpu_allocatable,
    round(100 * gpu / gpus, 1) as gpu_percent,
    is_stale
from asked
join room using (whole)
order by all
