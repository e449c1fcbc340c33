-- The names, addresses and instance ids that are most like a text, to suggest from.
select name
from (
    select distinct unnest([node_name, internal_ip, instance_id]) as name
    from nodes_history
    where cluster in $clusters
)
where contains(lower(name), $text) or jaro_winkler_similarity(lower(name), $text) > 0.8
order by contains(lower(name), $text) desc, jaro_winkler_similarity(lower(name), $text) desc, name
limit 8
