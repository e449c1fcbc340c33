-- Who runs each version, the oldest first, then the pools that were rid of it in the window.
from $software
where nodes > 0 or virtual_nodes = 0
order by nodes = 0, version_key(version), version, nodes desc, cluster, pool
