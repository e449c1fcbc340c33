-- The rows of node_lives, with how long each node lived and what its last taints were.
create macro node_endings(start, stop) as table
with tainted as (
    select
        cluster, node_uid, valid_to,
        list(taint_text(key, value, effect)) as texts,
        min(removal_hint(key)) as hint
    from taints_history
    where valid_to is null or valid_to >= start
    group by all
)

select
    l.*,
    case when ended_by = 'removed' then round(node_hours(least(first_created_at, first_seen_at), last_seen_at, gone_at), 6) end
        as lifetime_hours,
    list_sort(coalesce(texts, [])) as last_taints,
    case when ended_by = 'removed' then hint end as removal_hint
from node_lives(start, stop) as l
left join tainted as t on t.cluster = l.cluster and t.node_uid = l.node_uid and t.valid_to is not distinct from l.gone_at
