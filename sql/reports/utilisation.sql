-- How much of the nodes' CPU, memory and GPUs did pods request?
--
-- range: 7d
-- takes: at
-- has: day node_name pool zone instance_type capacity_type
-- groups: namespace workload workload_kind
-- day: day
-- by: cluster pool
-- sources: utilisation_daily workload_requests_daily node_requests
-- needs: Pod Namespace(namespace_labels)
-- note: These are requests, not usage. Each is an average over the time in which pods were collected, which takes extra_kinds = ["Pod"].
with periods as materialized (
    select cluster, greatest(known_from, first_ok_at) as first_at, least(known_to, last_ok_at, $stop) as last_at
    from known_periods('Pod', $start, $stop)
    join cluster_cadence using (cluster)
),

-- The hours that each cluster's averages are taken over.
known as materialized (
    select cluster, day, sum(day_hours) over (partition by $times cluster) as cluster_hours
    from (
        select $calendar *
        from (
            select cluster, make_timestamp(midnight)::date as day,
                sum(least(epoch_us(last_at), midnight + 86400000000) - greatest(epoch_us(first_at), midnight)) / 3600000000 as day_hours
            from (select *, unnest(utc_midnights(first_at, last_at)) as midnight from periods where first_at < last_at)
            group by all
        )
    )
),

-- Where there is no time to average over, as with --at or a single snapshot, the state at the end answers.
instants as (
    select cluster, utc_day(least($stop, greatest($start, last_ok_at))) as day, cluster in (select cluster from periods) as is_known
    from cluster_cadence
    anti join known using (cluster)
    where cluster in $clusters and first_ok_at <= $stop
        and (is_known or $start = $stop or greatest($start, first_ok_at) = least($stop, last_ok_at))
),

chosen as (
    select $calendar $workload_labels *, share_of_hours(counted_from, surely_until, possibly_until, scope_from, scope_to) as in_scope,
        in_scope / cluster_hours as weight
    from (
        from $workload_source
        left join known using (cluster, day)
        union all by name
        select *, case when is_known then 1 end as cluster_hours from requests_at('instants', $stop)
    )
    $join_scope
    where in_scope > 0 and (namespace is null or $is_wanted_workload)
),

-- A row with no namespace is the machines' own. Where their pods are not known, it has no figures.
asked as materialized (
    select $by whole, is_unknown,
        bool_or(is_machines) as is_machines,
        sum(cpu_requested_hours * weight) as cpu,
        sum(memory_requested_gib_hours * weight) as memory,
        sum(gpu_requested_hours * weight) as gpu,
        sum(cpu_allocatable_hours * weight) as cpus,
        sum(memory_allocatable_gib_hours * weight) as gib,
        sum(gpu_allocatable_hours * weight) as gpus,
        bool_or(is_stale) as is_stale
    from (
        -- A namespace or a workload is measured against all the nodes of its other groups, which `whole` stands for.
        select * replace (
                coalesce(namespace, '(unknown)') as namespace,
                coalesce(workload_kind, '(unknown)') as workload_kind,
                coalesce(workload, '(unknown)') as workload
            ),
            hash($common 0) as whole,
            chosen.namespace is null as is_machines,
            $is_by_own and weight is null as is_unknown
        from chosen
    )
    group by all
),

measured as (
    select
        * replace (
            sum(cpus) over of_whole as cpus, sum(gib) over of_whole as gib, nullif(sum(gpus) over of_whole, 0) as gpus,
            coalesce(cpu, 0 * asked.cpus) as cpu, coalesce(memory, 0 * asked.gib) as memory, coalesce(gpu, 0 * asked.gpus) as gpu
        )
    from asked
    window of_whole as (partition by whole)
)

select $by
    round(cpu, 3) as cpu_requested,
    round(cpus, 3) as cpu_allocatable,
    round(100 * cpu / nullif(cpus, 0), 1) as cpu_percent,
    round(memory, 3) as memory_requested_gib,
    round(gib, 3) as memory_allocatable_gib,
    round(100 * memory / nullif(gib, 0), 1) as memory_percent,
    case when gpus is not null then round(gpu, 3) end as gpu_requested,
    round(gpus, 3) as gpu_allocatable,
    round(100 * gpu / gpus, 1) as gpu_percent,
    is_stale
from measured
where is_unknown or not (is_machines and $is_by_own)
order by all
