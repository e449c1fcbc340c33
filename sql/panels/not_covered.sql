-- The software that no imported source has advisories about. Having no match says nothing of these nodes.
select component, software, cluster, nodes
from advisory_coverage
where not is_covered and cluster in $clusters
order by nodes desc, component, software, cluster
