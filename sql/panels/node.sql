-- The node with this uid, or else the one that had this name at a time, or else the last that had it.
select node_uid
from nodes_history
where cluster in $clusters and (node_uid = $node or node_name = $node)
order by node_uid = $node desc, valid_from <= $at and (valid_to is null or valid_to > $at) desc, valid_from desc
limit 1
