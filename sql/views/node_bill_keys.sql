-- One row per node and name that a bill may have for its machine.
--
-- instance_key: Its instance_id in lower case; on Azure also its scale set; on GCE its providerID, and gce: with its numeric id.
create view node_bill_keys as
with named as (
    select distinct cluster, node_uid,
        lower(case when provider = 'gcp' then provider_id else instance_id end) as instance_key
    from nodes_history
)

select cluster, node_uid, instance_key
from named
where instance_key is not null
union
select cluster, node_uid, regexp_replace(instance_key, '/virtualmachines/[^/]+$', '')
from named
where instance_key like '%/virtualmachinescalesets/%'
union
select cluster, node_uid, 'gce:' || value
from annotations_history
where key = 'container.googleapis.com/instance_id' and value is not null
