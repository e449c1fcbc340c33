-- One row per pod that requested GPUs from start to stop, and per unbroken period in which a card was claimed through
-- DRA: cluster, node_name, since, until, and `requested` in the scheduler's units or else `cards`.
create macro gpu_demand(start, stop) as table
with held as (
    select cluster, node_name, coalesce(card, name) as held_card, c.valid_from as since, coalesce(c.valid_to, 'infinity') as until
    from claimed_devices_history as c
    join gpu_devices() as d using (cluster, driver, device_pool)
    where d.name = c.device and is_admin_access is not true and c.valid_from <= stop and coalesce(c.valid_to > start, true)
        and periods_overlap(c.valid_from, c.valid_to, d.valid_from - to_minutes(10), d.valid_to)
),

-- Claims may share a card, or hold several of its partitions.
joined as (
    select *, count(*) filter (is_apart) over (partition by cluster, node_name, held_card order by since) as run
    from (
        select *, since > max(until) over (
            partition by cluster, node_name, held_card order by since rows between unbounded preceding and 1 preceding
        ) as is_apart
        from held
    )
)

select cluster, node_name, min(since) as since, max(until) as until, 0::double as requested, 1::double as cards
from joined
group by cluster, node_name, held_card, run
union all
select cluster, node_name, valid_from, coalesce(valid_to, 'infinity'), case when cards is null then gpu_request else 0 end, coalesce(cards, 0)
from pods_between(start, stop)
where gpu_request > 0
