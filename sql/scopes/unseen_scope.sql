-- As node_scope, for the nodes that no snapshot saw: one row per cluster and period, with no node_uid.
select $unpacked periods.*
from $scope_periods as periods, $unknown_node
where is_wanted
