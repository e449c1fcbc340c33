-- The rows of node_bill_keys for a table of nodes, which is given by its name.
create macro bill_keys(nodes_table) as table
with named as (
    select distinct cluster, node_uid, lower(case when provider = 'gcp' then provider_id else instance_id end) as own_key
    from nodes_history
    semi join query_table(nodes_table) using (cluster, node_uid)
)

select distinct cluster, node_uid, instance_key
from (
    select cluster, node_uid, own_key as instance_key from named where own_key is not null
    union all
    select cluster, node_uid, regexp_replace(own_key, '/virtualmachines/[^/]+$', '')
    from named
    where own_key like '%/virtualmachinescalesets/%'
    union all
    select cluster, node_uid, 'gce:' || value
    from annotations_history
    semi join query_table(nodes_table) using (cluster, node_uid)
    where key = 'container.googleapis.com/instance_id' and value is not null
)
