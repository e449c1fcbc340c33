-- For some clusters, components and times: the software that is not_covered, the clusters that have a node with
-- nothing_covered, and the components whose advisories are old.
with running as (
    select distinct cluster, node_uid, component, version, platform
    from software_periods(utc($start), utc($stop))
    where since <= utc($stop) and until > utc($start)
        and list_contains($clusters::varchar[], cluster) and list_contains($components::varchar[], component)
),

known as materialized (
    from with_coverage('running')
)

select 'not_covered' as doubt, cluster, component, software, count(distinct node_uid) as nodes, null::timestamptz as imported_at
from known
where not is_covered
group by all
union all by name
select distinct 'nothing_covered' as doubt, cluster from known group by cluster, node_uid having not bool_or(is_covered)
union all by name
select 'old' as doubt, cluster, component, min(imported_at) as imported_at
from known
where is_covered and coalesce(hours_between(imported_at, now()) > 7 * 24, true)
group by all
