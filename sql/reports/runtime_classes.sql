-- Which runtime classes can no node run?
--
-- needs: RuntimeClass
-- shows: cluster
-- note: A node that reports no runtime handlers is taken to have them all.
with fits as (
    select $by
        cluster,
        runtime_class as name,
        is_stale,
        count(*) filter (selector_matches) as selected_nodes,
        count(*) filter (schedulable) as schedulable_nodes,
        -- A node that reports no handlers at all may well have this one.
        count(*) filter (schedulable and handler_reported is not false) as able_nodes
    from (select * exclude (node_name) from runtime_class_nodes)
    $join_scope
    group by all
),

judged as (
    from fits
    union all by name
    select scope.*, name
    from (select cluster, name from runtime_classes anti join fits using (cluster, name))
    join $unseen_scope as scope using (cluster)
    where not $is_by_label
)

select $by cluster, name as runtime_class, handler,
    case
        when selected_nodes is null then 'the cluster has no nodes'
        when selected_nodes = 0 then 'no node matches its selector'
        when schedulable_nodes = 0 then 'every matching node has a taint that it does not tolerate'
        else 'no node that it can be scheduled on reports its handler'
    end as reason,
    is_stale
from runtime_classes
join judged using (cluster, name)
where coalesce(able_nodes, 0) = 0
order by $order cluster, name
