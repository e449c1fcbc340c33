-- One row per image that a node gained or lost between two times, for the nodes that are there at both.
with stayed as (
    select cluster, node_uid, coalesce(node_name, node_uid) as name
    from nodes_at($stop)
    semi join nodes_at($start) using (cluster, node_uid)
    where cluster in $clusters
        and cluster not in (
            select cluster from backfilled_periods, unnest([$start, $stop]) as ends(moment)
            where started_at <= moment and moment < coalesce(ended_at, 'infinity')
        )
),

changed as (
    select cluster, node_uid, repository, array_to_string(names, ' ') as image, bool_or(is_new) as came
    from (
        select *, false as is_new from images_at($start) where valid_to <= $stop
        union all
        select *, true from images_at($stop) where valid_from > $start
    )
    semi join stayed using (cluster, node_uid)
    group by cluster, node_uid, repository, names
    having bool_or(is_new) = bool_and(is_new)
)

select
    cluster, 'Node' as kind, name, node_uid as uid, if(came, 'image_added', 'image_removed') as event, repository as field,
    if(came, null, image) as old_value, if(came, image, null) as new_value
from changed
join stayed using (cluster, node_uid)
