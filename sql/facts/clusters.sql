-- One row per cluster: whether its record is fresh, and its size when last observed.
--
-- grain: cluster
-- inputs: snapshots
-- current: with each load
-- changing: state
-- stored: * exclude (age, stale_after), epoch(stale_after) as stale_after_seconds
--
-- state: ok, failing (the last attempt failed), stale (last observed over stale_after ago), never_seen or retired.
-- last_ok_at: The cluster's last observation, less any that is dated in the future.
-- age: The time since the last observation, computed when asked.
-- nodes: Nodes in the latest known state, less the virtual ones. NULL if the cluster was never observed.
-- ready_nodes: Those of them that are Ready.
-- virtual_nodes: Fargate and virtual-kubelet nodes.
-- server_version: The API server's version, from the latest of the last 21 observations that has one.
-- tags: The cluster's tags in the config.
-- first_ok_at: The cluster's first observation.
-- stale_after: The setting, else three times the median of the last 20 intervals (45 minutes at least under watch), else a day if there are under 3.
-- stale_at: When the cluster turns stale unless it is observed again.
-- retired_at: When the cluster was retired. NULL if it was not, or has been observed since.
-- last_error_at: The last failed attempt to list nodes, which may precede last_ok_at.
-- last_error_class: The kind of that failure.
-- last_error: That failure in words.
-- facts_until: The UTC midnight that ends its last finished day. The facts' files have its rows before that time.
-- stale_after_seconds: How long a silence makes the cluster stale, in seconds.
with setbacks as (
    select
        cluster,
        max(taken_at) filter (status = 'retired') as last_retired_at,
        max(taken_at) filter (status = 'failed') as last_error_at,
        arg_max_null(error_class, taken_at) filter (status = 'failed') as last_error_class,
        arg_max_null(error, taken_at) filter (status = 'failed') as last_error
    from ledger_landmarks()
    where kind = 'Node' and status <> 'ok' and taken_at <= latest_true_time()
    group by cluster
),

tagged as (
    select cluster, map_from_entries(list((key, value) order by key)) as tags
    from cluster_tags
    group by cluster
),

sizes as (
    select
        cluster,
        count(*) filter (not is_virtual) as nodes,
        count(*) filter (not is_virtual and ready) as ready_nodes,
        count(*) filter (is_virtual) as virtual_nodes
    from nodes
    group by cluster
),

known as (
    select *, case when last_ok_at is null or last_retired_at > last_ok_at then last_retired_at end as retired_at,
        case when last_ok_at is not null then 0 end as no_nodes
    from cluster_cadence
    full join setbacks using (cluster)
    full join tagged using (cluster)
)

select
    cluster,
    case
        when retired_at is not null then 'retired'
        when last_ok_at is null then 'never_seen'
        when now() > stale_at then 'stale'
        when last_error_at > last_ok_at then 'failing'
        else 'ok'
    end as state,
    last_ok_at,
    to_seconds(epoch_us(now()) // 1000000 - epoch_us(last_ok_at) // 1000000) as age,
    coalesce(sizes.nodes, no_nodes) as nodes,
    coalesce(ready_nodes, no_nodes) as ready_nodes,
    coalesce(virtual_nodes, no_nodes) as virtual_nodes,
    server_version,
    coalesce(tags, map {}) as tags,
    first_ok_at,
    stale_after,
    stale_at,
    retired_at,
    last_error_at,
    last_error_class,
    last_error,
    facts_until
from known
left join sizes using (cluster)
left join stored_facts() using (cluster)
