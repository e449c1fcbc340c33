-- The rows of the report's source, with the columns of a workload even where they are those of whole nodes.
from $source
union all by name
select null::varchar as namespace, namespace as workload_kind, namespace as workload,
    null::map(varchar, varchar) as pod_labels, pod_labels as namespace_labels
where false
