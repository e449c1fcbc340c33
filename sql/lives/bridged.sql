-- The versions that touch start to stop in a history table of nodes, which is given by its name. While a node is
-- missing and has not left, its last rows go on, as versions of their own.
create macro bridged(history_table, start, stop) as table
from query_table(history_table)
where valid_from <= stop and (valid_to is null or valid_to >= start)
union all
select v.* replace (left_at as valid_from, back_at as valid_to)
from query_table(history_table) as v
join (from node_absences(start, stop) where is_bridged) as a
    on a.cluster = v.cluster and a.node_uid = v.node_uid and a.left_at = v.valid_to
