-- How many nodes came and went each day?
--
-- range: 30d
-- trend: added removed
-- no_row: 0
-- days: whole
-- has: day pool capacity_type
-- day: day
-- note: These are lower bounds: a node that came and went between two snapshots is not counted. interrupted counts only those last seen with an interruption taint, so 0 proves nothing: see the report interruptions.
select $by
    count(*) filter (is_birth and not is_virtual) as added,
    count(*) filter (not is_birth and not is_virtual) as removed,
    count(*) filter (not is_birth and not is_virtual and removal_hint = 'interruption') as interrupted,
    count(*) filter (is_birth and is_virtual) as virtual_added,
    count(*) filter (not is_birth and is_virtual) as virtual_removed,
    bool_or(is_stale) as is_stale
from (select $calendar * from node_moves($earliest, $latest))
$join_scope
where day between utc_day($start) and utc_day($stop) and scope_from <= moved_at and moved_at < scope_to
group by all
order by all
