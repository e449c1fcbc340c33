-- The nodes at a time in the API's own shape, with the columns of k8s_node.
--
-- visibility: public
create macro k8s_node_at(moment) as table
select
    cluster,
    json_extract_string(document, '$.apiVersion') as "apiVersion",
    'Node' as kind,
    json_extract(document, '$.metadata') as metadata,
    json_extract(document, '$.spec') as spec,
    json_extract(document, '$.status') as status
from nodes_documents(moment)
