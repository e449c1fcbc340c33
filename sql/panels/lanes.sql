-- A lane for each node: first those that are not Ready, then those that were, the cordoned, and the longest lived.
with versions as not materialized (
    select
        cluster, node_uid, node_name, pool, zone, kubelet_version, kernel_version, boot_id, valid_to,
        case when not ready then 'not Ready' when unschedulable then 'cordoned' else 'Ready' end as state,
        greatest(valid_from, $start) as started_at,
        least(valid_to, $stop) as ended_at
    from nodes_history
    where cluster in $clusters and valid_from <= $stop and (valid_to is null or valid_to > $start)
        and $conditions
),

ranked as (
    select
        cluster,
        node_uid,
        bool_or(state = 'not Ready' and (valid_to is null or valid_to > $stop)) as is_down,
        bool_or(state = 'not Ready') as was_down,
        bool_or(state = 'cordoned') as was_cordoned,
        epoch(max(ended_at)) - epoch(min(started_at)) as seconds,
        count(*) over () as nodes_in_window
    from versions
    group by cluster, node_uid
    order by is_down desc, was_down desc, was_cordoned desc, seconds desc, cluster, node_uid
    limit $most
),

marked as (
    select
        *,
        state is distinct from lag(state) over in_turn or started_at > lag(ended_at) over in_turn as is_new,
        boot_id <> lag(boot_id) over in_turn as is_reboot
    from versions
    join ranked using (cluster, node_uid)
    window in_turn as (partition by cluster, node_uid order by started_at)
)

-- Versions that follow one another in the same state are one stretch.
select
    cluster, node_uid, node_name, state,
    min(started_at) as started_at,
    max(ended_at) as ended_at,
    arg_max(pool, started_at) as pool,
    arg_max(zone, started_at) as zone,
    arg_max(kubelet_version, started_at) as kubelet_version,
    arg_max(kernel_version, started_at) as kernel_version,
    coalesce(list(started_at order by started_at) filter (is_reboot), []) as reboots,
    nodes_in_window,
    any_value(unseen_from) as unseen_from
from (select *, count(*) filter (is_new) over (partition by cluster, node_uid order by started_at) as stretch from marked)
-- A node that has gone may have gone at any time after its last observation.
left join (
    select cluster, node_uid, last_seen_at as unseen_from from node_lifetimes_within($start, timestamptz '9999-01-01 00:00:00Z') where gone_at is not null
) using (cluster, node_uid)
group by cluster, node_uid, node_name, state, stretch, nodes_in_window, is_down, was_down, was_cordoned, seconds
order by is_down desc, was_down desc, was_cordoned desc, seconds desc, cluster, node_name, node_uid, started_at
