-- One row per chosen node and period in which it had the chosen tags and labels: cluster, node_uid, is_stale, and the
-- tags and labels to group by. A row at time t belongs to the period with scope_from <= t and t < scope_to. A report
-- of one time has one period for each node.
select periods.* exclude (scope_from, scope_to), node_uid, $labels
    greatest(periods.scope_from, labelled_from) as scope_from,
    least(periods.scope_to, labelled_to) as scope_to
from node_label_periods($earliest, $latest, $label_keys, $wanted_labels)
join $scope_periods as periods using (cluster)
where labelled_from < periods.scope_to and periods.scope_from < labelled_to
