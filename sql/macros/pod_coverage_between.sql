-- One row per cluster and unbroken period from start to stop in which its pods are known: known_from to known_to.
-- A list of pods holds until the next, but not past an observation of the nodes that is over half an hour later.
create macro pod_coverage_between(start, stop) as table
with steps as (
    select cluster, taken_at, status, lead(taken_at) over in_turn as next_at, lead(status) over in_turn as next_status
    from snapshots_around('Pod', utc(start), utc(stop))
    where status <> 'failed'
    window in_turn as (partition by cluster order by taken_at)
    qualify status = 'ok' and taken_at <= utc(stop) and coalesce(next_at >= utc(start), true)
),

-- A list that the next follows within half an hour holds until then, whenever the nodes were observed.
unfollowed as materialized (
    select cluster, taken_at, taken_at + interval 30 minute as due_at from steps where coalesce(next_at > due_at, true)
),

overtaken as (
    select u.cluster, u.taken_at, later.taken_at as overtaken_at
    from unfollowed as u
    asof join (
        from snapshots_around('Node', (select coalesce(min(due_at), now()) from unfollowed), utc(stop) + interval 30 minute)
        where status = 'ok'
    ) as later on later.cluster = u.cluster and later.taken_at > u.due_at
),

held as (
    select
        s.cluster,
        s.taken_at,
        case
            when s.next_status = 'retired' then s.taken_at + interval 1 microsecond
            when coalesce(s.next_at, overtaken_at) is not null then least(s.next_at, overtaken_at)
            -- As in nodes_at, the latest known state answers for any later instant. It adds no time to a range.
            when utc(start) = utc(stop) then 'infinity'
            else greatest(s.taken_at, c.last_ok_at) + interval 1 microsecond
        end as holds_until
    from steps as s
    left join overtaken using (cluster, taken_at)
    left join cluster_cadence as c on c.cluster = s.cluster
),

periods as (
    select cluster, min(taken_at) as first_at, max(holds_until) as last_at
    from (
        select *, count(*) filter (is_after_gap) over (partition by cluster order by taken_at) as period
        from (select *, taken_at > lag(holds_until) over (partition by cluster order by taken_at) as is_after_gap from held)
    )
    group by cluster, period
)

-- An instant counts as a microsecond, so that one snapshot gives an answer.
select
    cluster,
    greatest(first_at, utc(start)) as known_from,
    least(last_at, greatest(utc(stop), known_from + interval 1 microsecond)) as known_to
from periods
where last_at > utc(start)
