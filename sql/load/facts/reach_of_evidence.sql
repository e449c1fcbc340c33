-- For some of `marks`, an earlier start, where an Event or a NodeClaim concerns a node that had already gone.
-- `departures` has the rows of node_departures from before the change.
with named as (
    select cluster, node_name, object_uid, seen_at from kube_events_history where seen_at >= {earliest}
    union all
    select cluster, node_name, null, coalesce(valid_to, valid_from) from node_claims_history
    where valid_from >= {earliest} or valid_to >= {earliest}
)

select mark, min(gone_at), null::timestamptz
from named
join marks using (cluster)
join departures using (cluster, node_name)
where seen_at >= since and (gone_at >= since - to_hours(24) or node_uid = object_uid)
group by mark
