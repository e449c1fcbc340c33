-- The rows of node_hours for the machines that report a Ready condition, each with `span` to tell it apart, and
-- `observed`: the parts of its time in which a fault would have been seen, as a list of {since, until}.
with watched as materialized (
    select cluster, greatest(started_at, known_from) as since, coalesce(ended_at, 'infinity') as until
    from coverage_within($start, $stop)
    left join (select cluster, max(known_from) as known_from from missing_rows() where table_name = 'conditions' group by cluster)
        using (cluster)
    where state = 'observed' and since <= until
)

select
    * exclude (parts),
    row_number() over () as span,
    [part for part in coalesce(parts, []) if part.since <= possibly_until and counted_from <= part.until] as observed
from $node_hours
left join (select cluster, list({since: since, until: until}) as parts from watched group by cluster) using (cluster)
semi join (from nodes_history where ready_status is not null and coalesce(valid_to >= $start, true)) using (cluster, node_uid)
where not is_virtual
