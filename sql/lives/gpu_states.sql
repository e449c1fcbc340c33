-- One row per GPU machine that was there at or after `start`, and period of its whole life in which the columns of
-- gpu_inventory held. It has these too:
--
--     is_shown      false while nothing says that it has GPUs, as before the driver of an unlabelled machine runs
--     unit          how its GPUs are offered: device, share or dra
--     usable        how many of the physical cards pods can use
--     boot_ends_at  when its GPUs were first usable, or should have been
create macro gpu_states(start) as table
with dra as materialized (
    from dra_gpus()
),

gpu_machines as materialized (
    select cluster, node_uid
    from nodes_history as n
    where (valid_to is null or valid_to >= start) and not is_virtual and (
        shows_gpus(n)
        or (cluster, node_name) in (select cluster, node_name from dra)
        or (cluster, node_uid) in (select cluster, node_uid from nodes_history where gpu_count > 0)
    )
),

versions as materialized (
    select
        cluster, node_uid, node_name, created_at, ready, unschedulable, gpu_count, accelerator_type, valid_from, valid_to,
        shows_gpus(n) as has_signs,
        gpus_in(capacity, 'device') as devices,
        case when devices = 0 and gpus_in(capacity, 'share') > 0 then 'share' else 'device' end as plugin_unit,
        case when plugin_unit = 'device' then devices else gpus_in(capacity, 'share') end::bigint as in_capacity,
        gpus_in(allocatable, plugin_unit)::bigint as in_allocatable,
        coalesce('true' in (
            labels['cloud.google.com/gke-gpu-dra-driver'], labels['cloud.google.com/gke-nvidia-gpu-dra-driver'],
            labels['nvidia.com/dra-kubelet-plugin']
        ), false) as has_dra_label
    from whole_history('nodes_history', 'gpu_machines') as n
    -- This spares the labels of the nodes that went long ago from being read.
    where valid_from >= (select min(valid_from) from nodes_history semi join gpu_machines using (cluster, node_uid))
),

first_slices as materialized (
    select cluster, min(counted_from) as slices_from from slice_versions() group by cluster
),

-- A version is cut where its slices changed, and where its cluster's first slice appeared.
cuts as (
    select cluster, node_uid, valid_from, valid_from as cut_at from versions
    union
    select cluster, node_uid, valid_from, since
    from versions
    join (
        select cluster, node_name, since from dra
        union all
        select distinct cluster, node_name, slices_from from versions join first_slices using (cluster) where has_dra_label
    ) using (cluster, node_name)
    where valid_from < since and since < coalesce(valid_to, 'infinity')
),

periods as (
    select
        v.* replace (
            cut_at as valid_from,
            coalesce(lead(cut_at) over (partition by cluster, node_uid, v.valid_from order by cut_at), valid_to) as valid_to
        ),
        coalesce(cut_at >= slices_from, false) as has_slices
    from versions as v
    join cuts using (cluster, node_uid, valid_from)
    left join first_slices using (cluster)
),

counted as (
    select
        p.*, d.model, coalesce(d.offered, 0) as offered, coalesce(d.untainted, 0) as untainted,
        coalesce(nullif(gpu_count, 0), d.cards) as shown,
        max(shown) over (partition by p.cluster, p.node_uid order by valid_from) as most
    from periods as p
    left join (select *, lead(since, 1, 'infinity') over (partition by cluster, node_name order by since) as until from dra) as d
        on d.cluster = p.cluster and d.node_name = p.node_name and d.since <= valid_from and valid_from < d.until
    where accelerator_type is null or in_capacity > 0
),

rated as (
    select
        cluster, node_uid, node_name, created_at, unschedulable, model, valid_from, valid_to,
        has_signs or most is not null or in_capacity + offered > 0 as is_shown,
        case when in_capacity > 0 then plugin_unit when offered > 0 or has_dra_label then 'dra' else 'device' end as unit,
        -- A card that falls off its bus leaves the count. A count that halves is of time slices that were turned off.
        case when shown is null or shown * 2 > most then most else shown end as physical,
        case when in_capacity > 0 then in_capacity else offered end as advertised,
        case when in_capacity > 0 then in_allocatable else untainted end as allocatable_gpus,
        case
            when advertised = 0 then (has_dra_label and not has_slices)::int
            when unit = 'share' then least(allocatable_gpus / advertised, 1)
            else least(allocatable_gpus / advertised, 1) * coalesce(least((in_capacity + offered) / physical, 1), 1)
        end as usable_part,
        case
            when not ready then 'not_ready'
            when advertised = 0 and usable_part = 0 then 'none_advertised'
            when usable_part < 1 then 'not_allocatable'
            when unit = 'dra' then 'dra'
            else 'ok'
        end as status
    from counted
)

select
    * exclude (allocatable_gpus, usable_part),
    allocatable_gpus as allocatable,
    physical * usable_part as usable,
    boot_ends_at(created_at, min(valid_from) filter (status in ('ok', 'dra')) over (partition by cluster, node_uid)) as boot_ends_at
from rated
