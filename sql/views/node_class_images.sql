-- One row per node that Karpenter launched from a node class, in the latest known state, with its image and the class's.
--
-- pool: The node's pool.
-- node_class: The class that its NodeClaim names, else its label, else its NodePool.
-- image_id: The image that it was launched from, as its NodeClaim says. NULL if that is unknown.
-- selected_images: Those that the class now selects for such a node, sorted. NULL if they are unknown.
-- is_drifted: True if the class no longer selects its image for any node. NULL if either is unknown.
create view node_class_images as
with launched as (
    select
        n.cluster, n.node_uid, n.node_name, n.pool, n.labels, c.image_id,
        coalesce(
            c.node_class, n.labels['karpenter.k8s.aws/ec2nodeclass'], n.labels['karpenter.azure.com/aksnodeclass'],
            json_extract_string(p.extra, '$.spec.template.spec.nodeClassRef.name')
        ) as node_class
    from nodes as n
    left join node_claims as c on c.cluster = n.cluster and c.node_name = n.node_name
    left join node_pools as p on p.cluster = n.cluster and p.kind = 'NodePool' and p.name = n.labels['karpenter.sh/nodepool']
    -- Other providers have classes of other kinds.
    where coalesce(
        json_extract_string(c.extra, '$.spec.nodeClassRef.kind'), json_extract_string(p.extra, '$.spec.template.spec.nodeClassRef.kind'),
        'EC2NodeClass'
    ) in ('EC2NodeClass', 'AKSNodeClass')
    qualify row_number() over (partition by n.cluster, n.node_uid order by c.created_at desc nulls last, c.uid) = 1
),

offered as (
    select cluster, name as node_class,
        unnest(from_json(images, '[{"id": "varchar", "requirements": [{"key": "varchar", "operator": "varchar", "values": ["varchar"]}]}]')) as image
    from node_classes
),

matched as (
    select
        * exclude (image, labels), image.id as offered_id,
        list_bool_and([meets_requirement(labels[r.key], r.operator, r.values) for r in image.requirements]) is not false as is_for_node
    from launched
    left join offered using (cluster, node_class)
    where node_class is not null
)

select
    cluster, node_uid, node_name, pool, node_class, image_id,
    list_sort(coalesce(
        list(distinct offered_id) filter (is_for_node and offered_id is not null), list(distinct offered_id) filter (offered_id is not null)
    )) as selected_images,
    not bool_or(lower(offered_id) = lower(image_id)) as is_drifted
from matched
group by all
