-- The versions of the devices that GPU drivers list for a node, each with the card that it is or is a partition of.
-- `card` is NULL for a partition that does not say.
create macro gpu_devices() as table
select
    cluster, uid, node_name, driver, device_pool, name, is_tainted, valid_from, valid_to,
    attributes['productName'] as model,
    -- NVIDIA's driver may list a card beside all of its partitions.
    coalesce(
        attributes['parentUUID'],
        attributes['uuid'],
        case when not regexp_matches(coalesce(attributes['type'], ''), 'mig|partition|vf') then device_pool || '/' || name end
    ) as card
from devices_history
where starts_with(driver, 'gpu.') and node_name is not null
