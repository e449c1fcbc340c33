-- One row per whole hour, cluster, pool, capacity type and kubelet minor: the state at that time. An empty cluster
-- has one row of zeros. There are no rows before a cluster's first observation, nor after its last has gone stale.
--
-- ts: The time.
-- pool: The pool, or unknown.
-- capacity_type: spot, on-demand, reserved or unknown.
-- nodes: Nodes, less the virtual ones.
-- ready_nodes: Those of them that are Ready.
-- virtual_nodes: Fargate and virtual-kubelet nodes, which are in no other total.
-- cpu_capacity: Their CPU capacity in cores.
-- memory_capacity_bytes: Their memory capacity.
-- gpus: Their physical GPUs, as far as they can be counted. NULL if none can.
-- is_stale: True in a gap: the state is carried forward from an observation older than the cluster's stale_after was then.
-- observed_at: The last observation at or before ts.
-- unknown_gpu_nodes: Nodes whose GPUs cannot be counted, and are not in gpus.
create view fleet_hourly as
with record as (
    select make_timestamptz(epoch_us(date_trunc('hour', make_timestamp(epoch_us(min(taken_at))))::timestamp)) as starts_at
    from landmark_observations()
)

select
    ts, cluster, pool, capacity_type, kubelet_minor, nodes, ready_nodes, virtual_nodes, cpu_capacity,
    memory_capacity_bytes, gpus, is_stale, observed_at, unknown_gpu_nodes
from fleet_series((select starts_at from record), now(), interval 1 hour)
