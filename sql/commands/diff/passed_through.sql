-- How many nodes were there between two times, and at neither.
select count(*)
from (
    select cluster, node_uid
    from nodes_history
    where cluster in $clusters and valid_from <= $stop and (valid_to is null or valid_to > $start)
    group by cluster, node_uid
    having min(valid_from) > $start and bool_and(coalesce(valid_to <= $stop, false))
)
