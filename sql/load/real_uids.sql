-- One row per node whose uid a backfill made up, and that a real snapshot has shown too, with its real uid.
with lives as (
    select
        cluster, node_uid, node_name, created_at, system_uuid, min(valid_from) as first_seen_at,
        starts_with(node_uid, {made_up}) as is_made_up
    from candidates
    group by cluster, node_uid, node_name, created_at, system_uuid
)

select guessed.cluster, guessed.node_uid as made_up_uid, arg_max(seen.node_uid, (seen.created_at, seen.node_uid)) as real_uid
from lives as guessed
join lives as seen on seen.cluster = guessed.cluster and seen.node_name = guessed.node_name
where guessed.is_made_up and not seen.is_made_up
    and (
        date_trunc('second', seen.created_at) = guessed.created_at
        -- Some setups drop every metric that ends in _created.
        or (
            guessed.created_at is null and lower(seen.system_uuid) = lower(guessed.system_uuid)
            and seen.created_at <= guessed.first_seen_at
        )
    )
group by all
