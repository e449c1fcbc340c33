-- Everything that happened to this node, the latest first.
select observed_at, event, field, old_value, new_value
from node_events_between('0001-01-01', '9999-01-01', only_uid := $node)
where cluster in $clusters
order by observed_at desc, event, field
