-- A node that has finished booting has not been Ready for the threshold, and that was not planned.
--
-- threshold: 5m
with down as materialized (
    select cluster, node_uid, node_name, ready_status, created_at from nodes
    where not ready and (ready_status is null or (cluster, node_uid) in (select cluster, node_uid from open_faults() where not is_excused))
),

-- A change from False to Unknown moves the condition's own time, and is the same outage.
seen as (
    select cluster, node_uid, coalesce(max(valid_to) filter (ready), min(valid_from)) as seen_at
    from nodes_history
    semi join down using (cluster, node_uid)
    group by all
)

select
    cluster, node_name, least(last_transition_at, seen_at) as since,
    concat_ws(': ', 'Ready is ' || coalesce(ready_status, 'absent'), reason, message) as detail
from down
join seen using (cluster, node_uid)
join cluster_cadence using (cluster)
left join (from conditions where type = 'Ready') using (cluster, node_uid, node_name)
where confirmed_at - least(coalesce(last_transition_at, created_at), seen_at) >= $threshold
    -- A condition with no time of its own may be of any age.
    or (ready_status is not null and last_transition_at is null)
