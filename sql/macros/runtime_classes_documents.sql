-- One row per RuntimeClass at a time, with its whole document as JSON.
create macro runtime_classes_documents(moment) as table
select
    cluster,
    name,
    with_extra(
        present(json_object(
            'apiVersion', 'node.k8s.io/v1', 'kind', 'RuntimeClass', 'metadata', json_object('uid', nullif(uid, name))
        )),
        runtime_classes_json(r)
    ) as document
from runtime_classes_at(moment) as r
