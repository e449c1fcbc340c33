-- The incidents in which nodes were seen not to be Ready: those that have not ended, then the largest.
select
    min(started_at) as started_at,
    cluster,
    count(distinct node_uid) as nodes,
    case when not bool_or(ongoing) then max(ended_at) end as ended_at,
    max(hours) as hours,
    list_sort(list_distinct(list(coalesce(zone, 'unknown')))) as zones,
    list_sort(list_distinct(list(coalesce(pool, 'unknown')))) as pools,
    list_sort(list_distinct(flatten(list(reasons)))) as reasons,
    list_sort(list(distinct e.node_name)) as node_names,
    max(observed_at) as observed_at
from node_incidents($start, $stop) as e
join nodes_history as n using (cluster, node_uid)
where type = 'Ready' and was_seen and not ready and cluster in $clusters
    and valid_from <= observed_at and observed_at < coalesce(valid_to, 'infinity')
group by first_observed_at, cluster
order by bool_or(ongoing) desc, nodes desc, started_at desc, cluster
