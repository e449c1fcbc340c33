-- One row per node that only Events show and that went by one of these names, and when it did.
select
    cluster, node_uid, node_name,
    coalesce(created_at, evidence_at, last_seen_at) as held_from,
    coalesce(removed_at, gone_at) as held_until
from node_departures_between('0001-01-02', '9999-01-01', only_names := $names)
where is_from_events and cluster in $clusters
