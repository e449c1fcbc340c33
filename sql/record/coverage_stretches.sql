-- The rows of kind_coverage, from a table of coverage_steps that is given by its name.
create macro coverage_stretches(steps_table) as table
with missing as (
    select cluster, kind, max(known_from) as known_from, arg_max(cause, (known_from, cause)) as cause
    from missing_rows()
    -- A prune of the nodes takes their ledger too, so their record just starts later.
    where is_root and (kind, cause) <> ('Node', 'pruned')
    group by cluster, kind
),

-- The step in which the rows are known again is cut in two there.
marked as (
    select
        cluster, kind, state as own_state,
        unnest(moments) as began_at,
        unnest([coalesce(attempts, 0), 0][:len(moments)]) as attempts,
        error_class, error, known_from, cause
    from (
        select
            *,
            case
                when started_at < known_from and known_from < lead(started_at, 1, 'infinity') over in_turn then [started_at, known_from]
                else [started_at]
            end as moments
        from query_table(steps_table)
        left join missing using (cluster, kind)
        window in_turn as (partition by cluster, kind order by started_at, state)
    )
),

runs as (
    select *, count(*) filter (is_new) over (partition by cluster, kind order by began_at, own_state) as run
    from (
        select *, lag((state, class)) over (partition by cluster, kind order by began_at, own_state) is distinct from (state, class) as is_new
        from (
            select
                *,
                case when began_at < known_from then cause else own_state end as state,
                case when state = 'failing' then error_class end as class
            from marked
        )
    )
)

select
    cluster, kind, state,
    min(began_at) as started_at,
    lead(min(began_at)) over (partition by cluster, kind order by run) as ended_at,
    case when kind = 'Node' then sum(attempts)::bigint end as attempts,
    class as error_class,
    case when state = 'failing' then arg_min_null(error, began_at) end as error
from runs
group by cluster, kind, run, state, class
