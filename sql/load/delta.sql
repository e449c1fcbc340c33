-- One row per content and time at which the patches change how many such rows there are.
--
-- A patch replaces one object's state on [starts, ends). So what was stored at `starts` is taken away over that
-- interval, and what came in is added. Rows that the patch leaves as they were cancel out. Names start with _
-- here and in rejoin.sql, since a custom column may have any other.
with spans as (
    select stored.* exclude (valid_from, valid_to), patches.starts as _starts, patches.ends as _ends, -1 as _weight
    from stored
    join patches
        on patches.cluster = stored.cluster and patches.object = stored.{key}
        and stored.valid_from <= patches.starts and patches.starts < coalesce(stored.valid_to, 'infinity')
    where {of_kind}
    union all by name
    select * exclude (valid_from, valid_to), valid_from as _starts, valid_to as _ends, 1 as _weight
    from incoming
)

select {content}, {carried} _edge._moment, sum(_edge._weight)::integer as _weight
from (
    select
        * exclude (_weight),
        unnest([{{'_moment': _starts, '_weight': _weight}}, {{'_moment': _ends, '_weight': -_weight}}]) as _edge
    from spans
)
where _edge._moment is not null
group by all
having sum(_edge._weight) <> 0
