-- What needs a look, the most urgent first.
with findings as (
    select finding, cluster, node_name as subject, detail, true as is_node
    from $report_attention
    union all
    select 'upgrade_unfinished', cluster, pool, format('{} of {} nodes on the target minor', on_target, nodes), false
    from $report_upgrades
    where on_target < nodes
    union all
    select 'pool_drift', cluster, pool, concat(field, ' is ', observed, ', declared ', declared), false
    from $report_drift
    union all
    select 'runtime_class_unusable', cluster, runtime_class, reason, false
    from $report_runtime_classes
)

from findings
order by
    list_position([
        'not_ready', 'flapping', 'gpus_not_allocatable', 'pressure', 'condition', 'stuck_deleting', 'cordoned',
        'upgrade_unfinished', 'pool_drift', 'runtime_class_unusable'
    ], finding),
    cluster,
    subject,
    detail
