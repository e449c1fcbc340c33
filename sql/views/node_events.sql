-- One row per change to a node. A birth or a death is one event. node_events_between(start, stop) reads a range faster.
--
-- observed_at: The first snapshot that showed the change. It happened after the snapshot before.
-- pool: The node's pool then, or unknown.
-- event: first_seen (preexisting), added, removed, record_ended (with a retired or rebuilt cluster), rebooted, ready_changed, condition_changed, cordoned, uncordoned, tainted, untainted, deletion_requested, kubelet_changed, os_changed, label_changed or resource_changed.
-- field: The column, condition type, label key, taint key or resource that changed.
-- old_value: The value before. NULL if there was none.
-- new_value: The value after. NULL if there is none.
create view node_events as
select observed_at, cluster, node_uid, node_name, pool, event, field, old_value, new_value
from node_events_between('0001-01-01', '9999-01-01')
