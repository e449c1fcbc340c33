-- The node names in Events that have one of these lower-case spellings, or whose uid has.
select distinct node_name
from kube_events_history
where cluster in $clusters and (
    lower(node_name) in (select split_part(unnest($spellings), '@', 1))
    or (object_kind = 'Node' and lower(object_uid) in $spellings)
    or (lower(split_part(node_name, '.', 1)) in $spellings and not regexp_full_match(node_name, '[\d.]+'))
)
