-- One row per node that came or went between two times, and per field that differs on a node that is there at both.
with earlier as materialized (
    from nodes_at($start) where cluster in $clusters
),

later as materialized (
    from nodes_at($stop) where cluster in $clusters
),

stayed as materialized (
    select cluster, node_uid from earlier semi join later using (cluster, node_uid)
),

alone as (
    select *, true as came from later anti join stayed using (cluster, node_uid)
    union all
    select *, false from earlier anti join stayed using (cluster, node_uid)
),

spans as (
    select cluster, node_uid, min(valid_from) as came_at, max(valid_to) as went_at
    from nodes_history
    where valid_from <= $stop and (valid_to is null or valid_to > $start)
    group by all
),

comings_and_goings as (
    select
        a.cluster, a.node_uid,
        case
            when came then if(b.cause is null, 'added', 'first_seen')
            else if(b.cause is null, 'removed', 'record_ended')
        end as event,
        concat_ws(', ', pool, instance_type, capacity_type, zone, kubelet_version) as summary,
        came
    from alone as a
    join spans as s using (cluster, node_uid)
    left join cluster_breaks as b on b.cluster = a.cluster and b.taken_at = if(came, came_at, went_at)
),

pairs as materialized (
    select was.cluster, was.node_uid, was, became
    from earlier as was
    join later as became
        on became.cluster = was.cluster and became.node_uid = was.node_uid and became.valid_from <> was.valid_from
),

own_changes as (
    select cluster, node_uid, unnest(list_concat(
        node_differences(was, became),
        case when $annotations then map_differences('annotation_changed', '', was.annotations, became.annotations) end
    ), recursive := true)
    from pairs
),

-- What node_differences leaves out, less what is computed from other fields.
versions as (
    select unnest(was), false as is_new from pairs
    union all
    select unnest(became), true from pairs
),

plain_fields as (
    unpivot (
        select cluster, node_uid, is_new, api_time(created_at) as created_at, columns([
            'node_name', 'provider_id', 'pod_cidrs', 'kube_proxy_version', 'operating_system', 'architecture',
            'machine_id', 'system_uuid', 'kubelet_port'
        ])::varchar
        from versions
    ) on columns(* exclude (cluster, node_uid, is_new)) into name field value value
),

facts as (
    select cluster, node_uid, is_new, 'field_changed' as event, field, value from plain_fields
    union all
    select cluster, node_uid, is_new, 'field_changed', leaf.fullkey[2:], leaf.atom ->> '$'
    from versions, json_tree(extra) as leaf
    where leaf.type not in ('OBJECT', 'ARRAY')
    union all
    select cluster, node_uid, is_new, 'address_changed', type, address
    from (select *, false as is_new from addresses_at($start) union all select *, true from addresses_at($stop))
    union all
    select cluster, node_uid, is_new, 'volume_changed', name,
        concat_ws(', ', if(attached, 'attached', null), if(in_use, 'in use', null), nullif(device_path, ''))
    from (select *, false as is_new from volumes_at($start) union all select *, true from volumes_at($stop))
    union all
    select cluster, node_uid, is_new, 'handler_changed', coalesce(nullif(name, ''), '(default)'), concat_ws(
        ', ', 'reported', if(recursive_read_only_mounts, 'recursive_read_only_mounts', null),
        if(user_namespaces, 'user_namespaces', null)
    )
    from (select *, false as is_new from runtime_handlers_at($start) union all select *, true from runtime_handlers_at($stop))
),

changed_facts as (
    select
        cluster, node_uid, event, field,
        array_to_string(list_sort(list(value) filter (not is_new)), ', ') as old_value,
        array_to_string(list_sort(list(value) filter (is_new)), ', ') as new_value
    from facts
    semi join stayed using (cluster, node_uid)
    group by cluster, node_uid, event, field
    having old_value is distinct from new_value
),

-- A new status says it all. Otherwise a new reason or time is the news: the latter is the trace of a flap.
changed_conditions as (
    select
        cluster, node_uid, type,
        max([status, reason, api_time(last_transition_at)]) filter (not is_new) as was,
        max([status, reason, api_time(last_transition_at)]) filter (is_new) as became,
        [i for i in [1, 2, 3] if was[i] is distinct from became[i]][1] as part
    from (select *, false as is_new from conditions_at($start) union all select *, true from conditions_at($stop))
    semi join stayed using (cluster, node_uid)
    group by cluster, node_uid, type
),

changed_taints as (
    select cluster, node_uid, key, taint_text(key, value, effect) as taint, bool_or(is_new) as came
    from (select *, false as is_new from taints_at($start) union all select *, true from taints_at($stop))
    semi join stayed using (cluster, node_uid)
    group by cluster, node_uid, key, taint
    having bool_or(is_new) = bool_and(is_new)
),

changes as (
    select cluster, node_uid, event, null as field, if(came, null, summary) as old_value, if(came, summary, null) as new_value
    from comings_and_goings
    union all
    from own_changes
    union all
    from changed_facts
    union all
    select cluster, node_uid, 'condition_changed', type || ['', '.reason', '.last_transition_at'][part], was[part], became[part]
    from changed_conditions
    where part is not null
    -- A node that falls silent moves the times of all its conditions, which Ready says for them all.
    qualify if(type = 'Ready', part > 1, part < 3 or not bool_or(type = 'Ready') over (partition by cluster, node_uid))
    union all
    select cluster, node_uid, if(came, 'tainted', 'untainted'), key, if(came, null, taint), if(came, taint, null)
    from changed_taints
),

-- One of the two states was backfilled, and the other is real.
mixed as (
    select cluster
    from backfilled_periods
    group by cluster
    having bool_or(started_at <= $start and $start < coalesce(ended_at, 'infinity'))
        <> bool_or(started_at <= $stop and $stop < coalesce(ended_at, 'infinity'))
),

named as (
    select cluster, node_uid, node_name from later
    union all
    select cluster, node_uid, node_name from alone where not came
)

select cluster, 'Node' as kind, coalesce(node_name, node_uid) as name, node_uid as uid, event, field, old_value, new_value
from changes
join named using (cluster, node_uid)
where cluster not in (from mixed) or is_known_to_both(event, field, old_value, new_value)
