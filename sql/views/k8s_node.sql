-- One row per node in the latest known state, in the API's own shape.
--
-- apiVersion: The API version, v1.
-- kind: Always Node.
-- metadata: JSON: the node's metadata, less resourceVersion, selfLink and managedFields.
-- spec: JSON: the node's spec.
-- status: JSON: the node's status, less heartbeats.
create view k8s_node as
select cluster, "apiVersion", kind, metadata, spec, status
from k8s_node_at('9999-12-31')
