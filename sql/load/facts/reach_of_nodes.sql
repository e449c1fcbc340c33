-- For some of `marks`, an earlier start or a later end, where a change to a node alters what was said of other times.
-- `lifetimes` has the rows of node_lifetimes from before the change, and {earliest} is the first start of any mark.
with arrived as (
    select mark, since, through, cluster, node_uid, min(created_at) as created_at, min(valid_from) as came_at,
        arg_max_null(instance_id, valid_from) as instance_id
    from nodes_history
    join marks using (cluster)
    where valid_from >= {earliest} and valid_from >= since
    group by all
)

-- A node counts from its creation, one that returns never left, and a late instance id finds earlier charges.
select
    mark,
    min(case
        when coalesce(l.first_seen_at > since, true) then a.created_at
        when a.instance_id is distinct from l.instance_id then l.started_at
        when l.gone_at is not null then l.last_seen_at
    end),
    max(came_at) filter (a.created_at <= through)
from arrived as a
left join lifetimes as l using (cluster, node_uid)
group by mark
union all
-- A correction may have taken away the sighting that did one of those things.
select mark, min(least(started_at, created_at)), max(first_seen_at) filter (least(started_at, created_at) <= through)
from lifetimes
join (from marks where is_correction) using (cluster)
where coalesce(gone_at >= since, true) and (first_seen_at >= since or was_absent)
group by mark
