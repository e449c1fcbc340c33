-- The rows of node_departures with gone_at from start to stop, both included. `only_names` narrows it to a list of
-- node names. Without `with_coverage`, were_events_collected is NULL.
--
-- visibility: public
create macro node_departures_between(start, stop, only_names := null, with_coverage := true) as table
select * replace (case when with_coverage then were_events_collected end as were_events_collected)
from node_departures_within(utc(start), utc(stop))
where only_names is null or list_contains(only_names::varchar[], node_name)
