-- One row per node whose GPUs a DRA driver offers, in the latest known state. `cards` is NULL where the slices that are
-- in force are not all there, or do not say which card a partition is of.
create macro dra_gpus() as table
with in_force as (
    select
        cluster, uid,
        count(*) over (partition by cluster, driver, device_pool) >= coalesce(pool_slices, 1) as is_whole
    from (
        from resource_slices
        where starts_with(driver, 'gpu.')
        qualify pool_generation is not distinct from max(pool_generation) over (partition by cluster, driver, device_pool)
    )
),

listed as (
    select
        cluster, node_name, name, is_whole, is_tainted,
        attributes['productName'] as model,
        -- NVIDIA's driver may list a card beside all of its partitions.
        coalesce(
            attributes['parentUUID'],
            attributes['uuid'],
            case when not regexp_matches(coalesce(attributes['type'], ''), 'mig|partition|vf') then device_pool || '/' || name end
        ) as card
    from devices
    join in_force using (cluster, uid)
    where node_name is not null
)

select
    cluster,
    node_name,
    case when bool_and(is_whole and card is not null) then count(distinct card)::integer end as cards,
    count(distinct coalesce(card, name)) as offered,
    count(distinct coalesce(card, name)) filter (not is_tainted) as untainted,
    min(model) as model
from listed
group by cluster, node_name
