-- The rows of coverage_steps from start to stop for some kinds that have a state, or for all, and one or more before start.
create macro list_coverage_steps(start, stop, kinds) as table
with attempts as materialized (
    select
        *,
        lead(taken_at) over in_turn as next_at,
        lead(status) over in_turn as next_status,
        -- Pods and their claims come and go too fast for an old list to say anything.
        case
            when kind in ('Pod', 'ResourceClaim') then to_minutes(30)
            else coalesce(last(holds_for(source, stale_after) ignore nulls) over in_turn, silence_limit(null, 0, source))
        end as holds
    from listings(start, stop, kinds)
    where kind <> 'Event'
    window in_turn as (partition by cluster, kind order by taken_at, status)
),

-- Nodes are observed from a good attempt until one fails, or until a silence, which starts at the attempt before it.
of_nodes as materialized (
    select *, count(*) filter (is_new) over (partition by cluster order by taken_at, status) as run
    from (
        select
            *,
            status <> 'retired' and coalesce(next_at, now()) > taken_at + holds as starts_silence,
            lag((status, error_class, starts_silence)) over (partition by cluster order by taken_at, status)
                is distinct from (status, error_class, false) as is_new
        from attempts
        where kind = 'Node'
    )
),

-- A list of another kind holds until the next, but not past an observation of the nodes at which it is overdue.
-- DuckDB would run an asof join as a nested loop here.
lapses as (
    select cluster, kind, taken_at,
        min(due_at) filter (kind is null) over (partition by cluster order by due_at desc, kind nulls last rows unbounded preceding) as lapsed_at
    from (
        select *, taken_at + holds as due_at from attempts
        where kind <> 'Node' and status = 'ok' and coalesce(next_at > due_at, true)
        union all by name
        select cluster, taken_at as due_at from snapshots_around('Node', start, stop) where status = 'ok' and taken_at <= latest_true_time()
    )
    qualify kind is not null and lapsed_at < coalesce(next_at, 'infinity')
),

of_others as (
    select
        cluster, kind,
        unnest([taken_at, coalesce(lapsed_at, case when next_status = 'retired' then next_at end)]) as started_at,
        unnest([case when is_first then 'observed' end, case when lapsed_at is null then 'retired' else 'silent' end]) as state
    from (
        select *, lag(status = 'ok' and lapsed_at is null) over (partition by cluster, kind order by taken_at) is not true as is_first
        from (from attempts where kind <> 'Node')
        left join lapses using (cluster, kind, taken_at)
    )
    where status = 'ok'
)

select
    cluster, kind, min(taken_at) as started_at,
    case status when 'ok' then 'observed' when 'failed' then 'failing' else status end as state,
    count(*) as attempts, error_class, arg_min_null(error, taken_at) as error
from of_nodes
group by cluster, kind, run, utc_day(taken_at), status, error_class
union all by name
select cluster, kind, taken_at as started_at, 'silent' as state, 0 as attempts from of_nodes where starts_silence
union all by name
from of_others where started_at is not null and state is not null
