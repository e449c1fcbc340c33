-- One row per RuntimeClass.
select name, handler, node_selector, overhead, created_at
from runtime_classes_at($at)
where cluster = $cluster
