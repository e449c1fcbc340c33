-- One row per period in which a node went by one of these lower-case spellings, the latest first.
with held as (
    select cluster, node_uid, valid_from, valid_to
    from nodes_history
    where lower(node_name) in $spellings or lower(instance_id) in $spellings or lower(provider_id) in $spellings
        or lower(node_uid) in $spellings
        or (lower(split_part(node_name, '.', 1)) in $spellings and not regexp_full_match(node_name, '[\d.]+'))
    union all
    select cluster, node_uid, valid_from, valid_to
    from addresses_history
    where lower(address) in $spellings
),

-- An alert can precede the first snapshot of its node.
births as (
    select cluster, node_uid, min(valid_from) as first_seen_at, min(created_at) as created_at
    from nodes_history
    semi join held using (cluster, node_uid)
    group by all
)

select
    cluster, node_uid,
    if(valid_from = first_seen_at, least(created_at, valid_from), valid_from) as held_from,
    valid_to as held_until
from held
join births using (cluster, node_uid)
where cluster in $clusters
order by held_until desc nulls first, valid_from desc, cluster, node_uid
