-- One row per finding in words: an unfinished upgrade, GPUs that no pod can use, a node that flaps.
select format(
    '{}: the upgrade of the pool {} has stalled with {} of {} nodes on 1.{}.', cluster, pool, on_target, nodes, target_minor
) as finding
from upgrade_progress
where on_target < nodes
union all
select format('{}: {} has {} GPUs, of which pods can use {}.', cluster, node_name, physical, allocatable)
from gpu_inventory
where status <> 'ok'
union all
select format('{}: {} {}.', cluster, node_name, detail)
from attention
where finding = 'flapping'
order by finding
