-- Which workloads were on the nodes that went bad or went away?
--
-- range: 7d
-- needs: Pod Namespace(namespace_labels)
-- has: node_name
-- shows: cluster
-- day: utc_day(observed_at)
-- note: A pod that came and went between two snapshots is not seen. Pods are collected only with extra_kinds = ["Pod"].
with departed as materialized (
    from node_departures_within($start, $stop)
),

-- A node is drained before it goes, so its pods are those that it had when it was last cordoned or tainted for removal.
drains as (
    select cluster, node_uid, gone_at, min(since) as since
    from (
        select cluster, node_uid, gone_at, max(valid_to) filter (not unschedulable) as since
        from nodes_history
        join (select cluster, node_uid, gone_at from departed) using (cluster, node_uid)
        where valid_to <= gone_at
        group by all
        union all
        select cluster, node_uid, gone_at, valid_from
        from taints_history
        join (select cluster, node_uid, gone_at from departed) using (cluster, node_uid)
        where valid_to = gone_at and removal_hint(key) is not null
    )
    group by all
),

troubles as materialized (
    select cluster, node_uid, node_name, first_observed_at as observed_at, 'incident' as event, type as cause, first_observed_at as since
    from node_incidents($start, $stop)
    union all
    select cluster, node_uid, node_name, gone_at, 'departure', cause, coalesce(since, gone_at)
    from departed
    left join drains using (cluster, node_uid, gone_at)
),

placed as materialized (
    select cluster, node_uid, observed_at,
        min(valid_from) as first_seen_at, concat_ws(' ', arg_max(pool, valid_from), arg_max(zone, valid_from)) as place
    from nodes_history
    join (select distinct cluster, node_uid, observed_at from troubles) using (cluster, node_uid)
    where valid_from <= observed_at
    group by all
),

known as materialized (
    from known_periods('Pod', (select coalesce(min(since), now()) - to_hours(1) from troubles), $stop)
),

chosen as materialized (
    select $calendar *,
        exists (
            from known as c
            where c.cluster = t.cluster and c.known_from <= t.since and t.since <= c.known_to
                and (t.event = 'incident' or c.known_from < t.observed_at)
        ) as is_known
    from troubles as t
    left join placed using (cluster, node_uid, observed_at)
    $join_scope
    where first_seen_at is not null and scope_from <= observed_at and observed_at < scope_to
),

-- A name is reused, so pods that ended as the node came, or came as it went, were another's.
hurt as (
    select c.*, p.uid as pod_uid, p.name as pod_name, p.namespace, p.workload_kind, p.workload, p.labels as pod_labels, n.labels as namespace_labels
    from (from chosen where is_known) as c
    join pods_history as p using (cluster, node_name)
    -- The namespace as it was when the pod was last known to be there.
    left join (from namespaces_history where $is_of_workloads) as n
        on n.cluster = p.cluster and n.name = p.namespace
        and n.valid_from <= greatest(p.valid_from, since - to_microseconds((event = 'departure')::int))
        and coalesce(n.valid_to, 'infinity') > greatest(p.valid_from, since - to_microseconds((event = 'departure')::int))
    where (p.valid_from < observed_at or (event = 'incident' and p.valid_from = observed_at))
        and (p.valid_to is null or (p.valid_to >= since and p.valid_to > first_seen_at))
    -- A pod whose labels changed meanwhile counts as it first was.
    qualify row_number() over (partition by c.cluster, c.node_uid, observed_at, event, cause, p.uid order by p.valid_from) = 1
    union all by name
    from chosen
    where not is_known
),

listed as (
    select $workload_labels *
    from hurt
    where $is_wanted_workload
        and ($match is null or contains(lower(concat_ws(' ', node_name, place, cause, namespace, workload)), lower($match)))
),

counted as materialized (
    select $by observed_at, cluster, event, cause, namespace, workload_kind, workload,
        nullif(count(distinct pod_uid), 0) as pods,
        count(distinct node_uid) as nodes,
        min(since) as first_since,
        is_stale,
        list_sort(list(distinct node_name)) as node_names
    from listed
    group by all
),

sizes as (
    select cluster, namespace, workload_kind, workload, first_since, count(distinct uid) as pods_before
    from (select distinct cluster, namespace, workload_kind, workload, first_since from counted)
    join pods_history using (cluster, namespace, workload_kind, workload)
    where valid_from < first_since and (valid_to is null or valid_to >= first_since)
    group by all
)

select $by observed_at, cluster, event, cause, namespace, workload_kind, workload, pods, pods_before, nodes, is_stale, node_names
from counted
left join sizes using (cluster, namespace, workload_kind, workload, first_since)
order by $order observed_at, cluster, event, cause, workload_kind in ('DaemonSet', 'StaticPod'), namespace, workload, workload_kind
