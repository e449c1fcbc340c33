-- Which runtime classes can no node run?
--
-- needs: RuntimeClass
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
    from runtime_class_nodes
    join $node_scope using (cluster, node_uid)
    group by all
),

judged as (
    from fits
    union all by name
    select $labels scope.*, name
    from (select cluster, name, null::map(varchar, varchar) as labels from runtime_classes anti join fits using (cluster, name))
    join $scope as scope using (cluster)
    where len($wanted_labels) = 0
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
order by $by cluster, name
