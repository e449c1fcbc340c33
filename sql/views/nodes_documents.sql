-- One row per node at a time, with its whole document as JSON. get, k8s_node and the dashboard all read this.
create macro nodes_documents(moment) as table
with own as (
    -- Two columns say more than the document did.
    select * replace (
        nullif(unschedulable, false) as unschedulable,
        case when not coalesce(json_exists(extra, '$.spec.podCIDRs'), false) then pod_cidrs end as pod_cidrs,
        case
            when json_extract(extra, '$.spec.podCIDRs')::varchar = '[]'
                then json_merge_patch(extra, '{"spec": {"podCIDRs": null}}')::varchar
            else extra
        end as extra
    )
    from nodes_at(moment)
),

elements as (
    select cluster, node_uid, node_name, 'conditions' as field, 0 as place, conditions_json(r) as element
    from conditions_at(moment) as r
    union all
    select cluster, node_uid, node_name, 'images', ~size_bytes, images_json(r) from images_at(moment) as r
    union all
    select cluster, node_uid, node_name, 'taints', 0, taints_json(r) from taints_at(moment) as r
    union all
    select cluster, node_uid, node_name, 'addresses', position, addresses_json(r) from addresses_at(moment) as r
    union all
    select cluster, node_uid, node_name, 'handlers', 0, runtime_handlers_json(r) from runtime_handlers_at(moment) as r
    union all
    select cluster, node_uid, node_name, 'attached', 0, volumes_json(r) from volumes_at(moment) as r where attached
    union all
    select cluster, node_uid, node_name, 'in_use', 0, to_json(name) from volumes_at(moment) where in_use
),

lists as (
    select cluster, node_uid, node_name, json_group_object(field, items) as items
    from (
        select cluster, node_uid, node_name, field, to_json(list(element order by place, element::varchar)) as items
        from elements
        group by all
    )
    group by all
)

select
    r.cluster,
    r.node_name as name,
    with_extra(
        present(json_object(
            'apiVersion', 'v1',
            'kind', 'Node',
            'metadata', json_object('name', r.node_name, 'uid', nullif(r.node_uid, r.node_name)),
            'spec', json_object('taints', json_extract(items, '$.taints')),
            'status', json_object(
                'conditions', json_extract(items, '$.conditions'),
                'images', json_extract(items, '$.images'),
                'addresses', json_extract(items, '$.addresses'),
                'runtimeHandlers', json_extract(items, '$.handlers'),
                'volumesAttached', json_extract(items, '$.attached'),
                'volumesInUse', json_extract(items, '$.in_use')
            )
        )),
        nodes_json(r)
    ) as document
from own as r
-- Every node has a name, and joining on it lets a filter on it reach every table.
left join lists on lists.cluster = r.cluster and lists.node_uid = r.node_uid
    and lists.node_name = r.node_name
