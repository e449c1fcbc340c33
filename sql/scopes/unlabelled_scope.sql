-- As node_scope, for the nodes whose labels are not known: one row per cluster and period, with no node_uid.
select periods.*, $labels
from $scope_periods as periods, (select map {}::map(varchar, varchar) as labels)
where has_labels(labels, $wanted_labels)
