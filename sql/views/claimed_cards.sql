-- One row per device of a ResourceClaim that holds a GPU, or a part of one, from start to stop.
create macro claimed_cards(start, stop) as table
select cluster, node_name, c.uid, coalesce(card, name) as held_card, c.valid_from as since, coalesce(c.valid_to, 'infinity') as until
from claimed_devices_history as c
join gpu_devices() as d using (cluster, driver, device_pool)
where d.name = c.device and is_admin_access is not true and c.valid_from <= stop and coalesce(c.valid_to > start, true)
    and periods_overlap(c.valid_from, c.valid_to, d.valid_from - to_minutes(10), d.valid_to)
