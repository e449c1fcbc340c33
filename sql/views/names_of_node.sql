-- A list with the name of the node that has this uid, whether a snapshot or only an Event showed it.
create macro names_of_node(its_cluster, its_uid) as (
    select list(distinct node_name)
    from (
        select node_name from nodes_history where cluster = its_cluster and node_uid = its_uid
        union all
        select node_name from kube_events_history where cluster = its_cluster and object_uid = its_uid
        union all
        select split_part(its_uid, '@', 1)
    )
)
