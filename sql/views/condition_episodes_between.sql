-- The rows of condition_episodes that touch the time from start to stop. `only_uid` narrows it to one node,
-- and `only_type` to one condition.
--
-- visibility: public
create macro condition_episodes_between(start, stop, only_uid := null, only_type := null) as table
from condition_episodes_within(utc(start), utc(stop))
where (only_uid is null or node_uid = only_uid) and (only_type is null or type = only_type)
