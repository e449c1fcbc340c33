-- One row per GPU machine in the latest known state, known by its resources, its DRA devices, its labels, its past or its machine type.
--
-- pool: The node's pool, or unknown.
-- instance_type: The node's machine type, or unknown.
-- gpu_model: The model, or unknown.
-- physical: Physical GPUs; if it shows none now, or has lost a few, the most that it ever did. NULL if that is not known.
-- advertised: GPUs in its capacity, time slices and MIG devices included. A scheduler that offers only shares of cards gives it in its own unit. With none there, the cards that DRA offers.
-- allocatable: Those of them that pods may use.
-- status: ok, dra (DRA offers them, by its slices or, where the cluster has none, by a label), not_ready (the node is not Ready), none_advertised (no driver or device plugin) or not_allocatable (some are unhealthy or missing).
-- is_stale: True if the cluster is stale.
create view gpu_inventory as
select
    cluster,
    node_uid,
    n.node_name,
    coalesce(pool, 'unknown') as pool,
    coalesce(instance_type, 'unknown') as instance_type,
    coalesce(gpu_model, model, 'unknown') as gpu_model,
    physical,
    advertised,
    g.allocatable,
    status,
    ready,
    n.created_at,
    now() > stale_at as is_stale
from nodes as n
join gpu_states(latest_true_time()) as g using (cluster, node_uid)
left join cluster_cadence using (cluster)
where g.valid_to is null and is_shown
