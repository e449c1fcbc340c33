-- One row per version of a child table's row that started from start to stop, on a node that was already there.
create macro noisy_versions_between(start, stop) as table
with child_rows as (
    select 'labels' as table_name, key, cluster, node_uid, valid_from from labels_history
    union all select 'annotations', key, cluster, node_uid, valid_from from annotations_history
    union all select 'conditions', type, cluster, node_uid, valid_from from conditions_history
    union all select 'taints', key, cluster, node_uid, valid_from from taints_history
    union all select 'images', repository, cluster, node_uid, valid_from from images_history
    union all select 'volumes', driver, cluster, node_uid, valid_from from volumes_history
    union all select 'resources', name, cluster, node_uid, valid_from from resources_history
    union all select 'addresses', type, cluster, node_uid, valid_from from addresses_history
),

-- The rows that a node is born with are no noise. Nodes born before the range need no exact time.
births as (
    select cluster, node_uid, min(valid_from) as born_at
    from nodes_history
    where valid_from <= utc(stop) and (valid_to is null or valid_to >= utc(start))
    group by cluster, node_uid
)

select
    cluster,
    node_uid,
    valid_from,
    table_name,
    coalesce(key, 'unknown') as key,
    case when table_name in ('labels', 'annotations')
        then format('ignore_{} = [{}]', table_name, to_json(regexp_replace(child_rows.key, '[*?[]', '[\0]', 'g'))::varchar)
    end as config_line
from child_rows
join births using (cluster, node_uid)
where valid_from between utc(start) and utc(stop) and valid_from > born_at
