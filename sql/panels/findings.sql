-- What needs a look in the latest known state, the most urgent first.
with findings as (
    select finding, cluster, node_name as subject, detail, node_uid
    from attention
    union all
    select 'upgrade_unfinished', cluster, pool, format('{} of {} nodes on 1.{}', on_target, nodes, target_minor), null
    from upgrade_progress
    where on_target < nodes
    union all
    select 'pool_drift', cluster, pool, concat(field, ' is ', observed, ', declared ', declared), null
    from pool_drift
    union all
    select 'runtime_class_unusable', cluster, name, 'no node can run its pods', null
    from runtime_classes
    anti join (select cluster, runtime_class as name from runtime_class_nodes
        where schedulable and handler_reported is not false) using (cluster, name)
)

select finding, cluster, subject, detail, node_uid
from findings
where cluster in $clusters
order by
    list_position([
        'not_ready', 'flapping', 'gpus_not_allocatable', 'pressure', 'condition', 'stuck_deleting', 'cordoned',
        'upgrade_unfinished', 'pool_drift', 'runtime_class_unusable'
    ], finding),
    cluster,
    subject,
    detail
