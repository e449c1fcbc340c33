-- The rows of node_events from start to stop, both included. `only_uid` narrows it to one node.
--
-- visibility: public
create macro node_events_between(start, stop, only_uid := null) as table
from node_events_within(utc(start), utc(stop))
where only_uid is null or node_uid = only_uid
