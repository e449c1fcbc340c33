-- One row per cluster with its cluster_rank, where 1 is the worst. First come those with half of their nodes or more not
-- Ready, then those whose collection is in trouble, and then the others by their share of nodes that are not Ready.
select cluster, row_number() over (
    order by coalesce(down_share >= 0.5, false) desc, list_position(['stale', 'never_seen', 'failing', 'ok', 'retired'], state),
        down_share desc nulls last, nodes - ready_nodes desc, cluster
) as cluster_rank
from (select *, (nodes - ready_nodes) / greatest(nodes, 1) as down_share from clusters)
