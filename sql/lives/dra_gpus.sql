-- One row per node name and time at which what DRA drivers offer of its GPUs may have changed. It holds until the next.
-- `cards` is NULL where the slices that are in force are not all there, or do not say which card a partition is of.
create macro dra_gpus() as table
with offers as materialized (
    select
        s.cluster, s.uid, s.driver, s.device_pool, pool_generation, pool_slices, node_name, name, is_tainted, model, card,
        case when d.valid_from > s.valid_from then d.valid_from else s.counted_from end as counted_from,
        least(s.valid_to, d.valid_to) as valid_to
    from slice_versions() as s
    join gpu_devices() as d
        on d.cluster = s.cluster and d.uid = s.uid and periods_overlap(s.valid_from, s.valid_to, d.valid_from, d.valid_to)
),

turns as (
    from (select distinct cluster, node_name, unnest([counted_from, valid_to]) as since from offers)
    where since is not null
),

in_force as (
    select *, count(distinct uid) over (partition by cluster, node_name, since, driver, device_pool) >= coalesce(pool_slices, 1) as is_whole
    from (
        from turns
        join offers using (cluster, node_name)
        where counted_from <= since and since < coalesce(valid_to, 'infinity')
        qualify pool_generation is not distinct from max(pool_generation) over (partition by cluster, node_name, since, driver, device_pool)
    )
)

select
    cluster, node_name, since,
    case when bool_and(is_whole and card is not null) then count(distinct card)::integer end as cards,
    count(distinct coalesce(card, name)) as offered,
    count(distinct coalesce(card, name)) filter (not is_tainted) as untainted,
    min(model) as model
from turns
left join in_force using (cluster, node_name, since)
group by cluster, node_name, since
