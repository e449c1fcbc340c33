-- One row per declared pool at a time, with its whole document as JSON.
create macro node_pools_documents(moment) as table
select
    cluster,
    name,
    with_extra(
        present(json_object(
            'kind', kind, 'metadata', json_object('uid', case when not starts_with(uid, kind || '/') then nullif(uid, name) end)
        )),
        node_pools_json(r)
    ) as document
from node_pools_at(moment) as r
