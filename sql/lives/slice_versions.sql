-- The versions of the ResourceSlices of any driver. Slices are listed after the nodes, so a new one is counted_from
-- its creation, if that is at most ten minutes before it was seen.
create macro slice_versions() as table
select
    cluster, uid, driver, device_pool, pool_generation, pool_slices, valid_to,
    case
        when valid_from = min(valid_from) over (partition by cluster, uid)
            then least(greatest(created_at, valid_from - to_minutes(10)), valid_from)
        else valid_from
    end as counted_from,
    valid_from
from resource_slices_history
