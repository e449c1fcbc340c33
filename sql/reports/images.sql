-- Who holds an image, under any of its names?
--
-- needs: images|Pod
-- shows: cluster
-- note: A kubelet lists its 50 largest images by default, so a node that is not shown may still hold a small one. The images that pods run count wherever pods are collected.
with held as (
    select cluster, node_uid, unnest(versions, recursive := true)
    from images_between(utc($at), utc($at), $clusters, $match)
),

lists as (
    select cluster, node_uid, count(*) >= 50 as is_list_capped from images_at($at) group by cluster, node_uid
),

older as materialized (
    select tag from (select distinct tag from held where $below is not null)
    where coalesce(compare_software('image', tag, $below) < 0, true)
),

listed as (
    from held
    left join lists using (cluster, node_uid)
    $join_scope
    where $below is null or tag is null or tag in (from older)
)

select $by repository, version, cluster,
    count(distinct node_uid) as nodes,
    count(distinct node_uid) filter (is_list_capped) as with_capped_list,
    is_stale
from listed
group by $by repository, version, tag, cluster, is_stale
order by $order repository, version_key(version), version, cluster
