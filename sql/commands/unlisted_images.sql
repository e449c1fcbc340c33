-- For each cluster at a time: its machines, those that list no image, and those whose list may be cut off.
with lists as (
    select cluster, node_uid, count(*) as listed from images_at($moment) group by all
)

select cluster, count(*), count(*) filter (listed is null), count(*) filter (listed >= 50)
from nodes_at($moment)
left join lists using (cluster, node_uid)
where not is_virtual and list_contains($clusters, cluster)
group by cluster
order by cluster
