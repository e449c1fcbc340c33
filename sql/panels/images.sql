-- Who holds each image in the latest known state. A kubelet lists at most 50, so a capped list may hide more.
select
    repository, tag, cluster,
    count(distinct node_uid) as nodes,
    count(distinct node_uid) filter (is_list_capped) as with_capped_list
from image_names
where cluster in $clusters and contains(lower(name), lower($search)) and ($search <> '' or tag is not null)
group by repository, tag, cluster
qualify tag is not null or count(tag) over (partition by repository, cluster) = 0
order by repository, version_key(tag), tag, cluster
