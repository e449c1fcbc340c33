-- One row per content and time at which the patches change how many such rows there are.
--
-- A patch replaces one object's state on [starts, ends). So what was stored at `starts` is taken away over that
-- interval, and what came in is added. Rows that the patch leaves as they were cancel out.
with spans as (
    select stored.* exclude (valid_from, valid_to), starts, ends, -1 as weight
    from stored
    join patches
        on patches.cluster = stored.cluster and patches.object = stored.{key}
        and stored.valid_from <= starts and starts < coalesce(stored.valid_to, 'infinity')
    where {of_kind}
    union all by name
    select * exclude (valid_from, valid_to), valid_from as starts, valid_to as ends, 1 as weight
    from incoming
)

select {content}, {carried} edge.moment, sum(edge.weight)::integer as weight
from (
    select
        * exclude (weight),
        unnest([{{'moment': starts, 'weight': weight}}, {{'moment': ends, 'weight': -weight}}]) as edge
    from spans
)
where edge.moment is not null
group by all
having sum(edge.weight) <> 0
