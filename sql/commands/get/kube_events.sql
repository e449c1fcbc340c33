-- One row per Event, as last seen by that time.
select name, last_at, type, reason, object_kind || '/' || object_name as object, message
from kube_events_at($at)
where cluster = $cluster
