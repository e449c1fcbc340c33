-- One row per node and name that a bill may have for its machine.
--
-- instance_key: Its instance_id in lower case; on Azure also its scale set; on GCE its providerID, and gce: with its numeric id.
create view node_bill_keys as
select cluster, node_uid, instance_key
from bill_keys('nodes_history')
