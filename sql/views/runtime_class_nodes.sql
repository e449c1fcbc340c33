-- One row per RuntimeClass and node of its cluster in the latest known state: whether the class's pods can run there.
--
-- runtime_class: The class's name.
-- handler: The runtime handler that the class asks for.
-- schedulable: True if the selector matches and the class tolerates every taint that blocks scheduling, a cordon included.
-- handler_reported: True if the node reports that handler. NULL if it reports none at all.
-- selector_matches: True if the node has every label of the class's selector.
-- untolerated_taints: The NoSchedule and NoExecute taints that the class does not tolerate.
create view runtime_class_nodes as
with classes as (
    select
        cluster, name, handler,
        coalesce(map_entries(node_selector), []) as selector,
        coalesce(
            from_json(tolerations, '[{"key": "varchar", "operator": "varchar", "value": "varchar", "effect": "varchar"}]'), []
        ) as tolerations
    from runtime_classes
),

-- The scheduler treats a cordon as this taint, whether or not the node has it yet.
blocking as (
    select cluster, node_uid, key, coalesce(value, '') as value, effect
    from taints
    where effect in ('NoSchedule', 'NoExecute')
    union
    select cluster, node_uid, 'node.kubernetes.io/unschedulable', '', 'NoSchedule'
    from nodes
    where unschedulable
),

untolerated as (
    select cluster, name, node_uid, list_sort(list(taint_text(b.key, b.value, b.effect))) as untolerated_taints
    from classes
    join blocking as b using (cluster)
    where len([
        t for t in tolerations
        if coalesce(t.effect, '') in ('', b.effect) and coalesce(t.key, '') in ('', b.key) and case
            when coalesce(t.operator, '') in ('', 'Equal') then coalesce(t.value, '') = b.value
            when t.operator in ('Exists', 'Gt', 'Lt') then meets_requirement(b.value, t.operator, [t.value])
        end
    ]) = 0
    group by cluster, name, node_uid
),

reported as (
    select cluster, node_uid, list(coalesce(name, '')) as handlers
    from runtime_handlers
    group by cluster, node_uid
),

pairs as (
    select
        cluster, name, handler, node_uid, node_name,
        len([wanted for wanted in selector if n.labels[wanted.key] is distinct from wanted.value]) = 0 as selector_matches
    from classes
    join nodes as n using (cluster)
)

select
    cluster,
    name as runtime_class,
    handler,
    node_uid,
    node_name,
    selector_matches and u.untolerated_taints is null as schedulable,
    list_contains(handlers, handler) as handler_reported,
    selector_matches,
    coalesce(u.untolerated_taints, []) as untolerated_taints
from pairs
left join untolerated as u using (cluster, name, node_uid)
left join reported using (cluster, node_uid)
