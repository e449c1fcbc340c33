-- What needs a look: the most urgent first, and then by the worst cluster.
with findings as (
    select finding, cluster, node_name as subject, detail, true as is_node, row_number() over () as place
    from $report_attention
    union all by name
    select
        'upgrade_unfinished' as finding, cluster, pool as subject,
        concat('Stalled since ' || utc_day(since) || ': ', on_target, ' of ', nodes, ' nodes on the target minor') as detail
    from $report_upgrades
    left join (select cluster, pool, since from $stalled) using (cluster, pool)
    where on_target < nodes
    union all by name
    select 'pool_drift' as finding, cluster, pool as subject, concat(field, ' is ', observed, ', declared ', declared) as detail
    from $report_drift
    union all by name
    select 'runtime_class_unusable' as finding, cluster, runtime_class as subject, reason as detail
    from $report_runtime_classes
)

select finding, cluster, subject, detail, is_node is true as is_node
from findings
join $cluster_ranks using (cluster)
order by
    case when finding <> 'too_old' then place end nulls last,
    list_position(['upgrade_unfinished', 'pool_drift', 'runtime_class_unusable', 'too_old'], finding),
    cluster_rank, subject, detail
