-- One row per node: the machine behind it. A machine that rejoins, in any cluster, has a row for each of its nodes.
--
-- machine_key: What identifies the machine: the firmware's id, an instance id that is never reused, or else the node.
-- machine: The name of the machine's latest node.
-- joined_by: system_uuid, instance_id, or NULL if nothing could join this node to another.
-- first_seen_at: The first observation with the node.
-- gone_at: The first snapshot without the node. NULL while it is there.
create view node_machines as
with identities as materialized (
    select
        cluster, node_uid,
        arg_max(node_name, valid_from) as node_name,
        min(valid_from) as first_seen_at,
        arg_max_null(valid_to, valid_from) as gone_at,
        min(valid_from) filter (ready) as ready_from,
        max(coalesce(valid_to, 'infinity')) filter (ready) as ready_to,
        -- On Google Cloud a new machine may get the id of an old one with its name, and a virtual node has no firmware.
        arg_max(lower(system_uuid), valid_from) filter (
            not is_virtual and provider is distinct from 'gcp' and not regexp_full_match(
                lower(trim(system_uuid)), '[0-]*|[f-]*|03000200-0400-0500-0006-000700080009|00020003-0004-0005-0006-000700080009|not .*|unknown'
            )
        ) as firmware_id,
        arg_max(
            case
                when provider in ('aws', 'oci', 'alibaba') then provider || ':' || instance_id
                when provider = 'gcp' then 'gcp:' || annotations['container.googleapis.com/instance_id']
            end,
            valid_from
        ) as lasting_id
    from nodes_history
    group by cluster, node_uid
),

claims_of_identity as materialized (
    from (select *, unnest(['system_uuid', 'instance_id']) as joined_by, unnest([firmware_id, lasting_id]) as id from identities)
    where id is not null
),

shared as materialized (
    from claims_of_identity qualify count(*) over (partition by id) > 1
),

running as (
    select s.*, coalesce(step.taken_at, ready_to) as ready_until
    from shared as s
    left join snapshot_steps_between((select least(min(ready_to), now()) from shared), timestamptz '9999-01-01 00:00:00Z') as step
        on step.cluster = s.cluster and step.next_at = s.ready_to
),

-- Clones share an id, and show it by running at once. A node that was left behind stays Ready for about a minute.
disproved as (
    select id, bool_or(is_in_cluster) as is_in_cluster
    from (
        select
            id, is_in_cluster, ready_from, ready_until,
            min(lasting_id) over of_id <> max(lasting_id) over of_id as has_other_instance,
            max(ready_until) over (of_id order by ready_from, cluster, node_uid rows between unbounded preceding and 1 preceding) as other_until
        from running, (values (true), (false)) as scopes(is_in_cluster)
        window of_id as (partition by id, is_in_cluster, case when is_in_cluster then cluster end)
    )
    where has_other_instance or other_until = ready_until
        or (other_until is not null and least(other_until, ready_until) >= ready_from + to_minutes(2))
    group by id
),

-- An id that only other clusters disprove still holds within each.
upheld as (
    select cluster, node_uid, joined_by, case when is_in_cluster is null then id else cluster || '/' || id end as own_key
    from claims_of_identity
    left join disproved using (id)
    where is_in_cluster is not true
    qualify row_number() over (partition by cluster, node_uid order by joined_by = 'instance_id') = 1
),

keyed as (
    select *, coalesce(own_key, cluster || '/' || node_uid) as machine_key
    from identities
    left join upheld using (cluster, node_uid)
)

select
    cluster, node_uid, node_name, machine_key,
    first(node_name) over (partition by machine_key order by first_seen_at desc, gone_at desc nulls first, node_name, cluster) as machine,
    joined_by, first_seen_at, gone_at
from keyed
