-- Versions that are valid at some time when their object does not exist.
with marked as (
    select
        *,
        valid_from is distinct from lag(valid_to) over (partition by cluster, {key} order by valid_from) as is_first
    from root
),

stays as (
    select cluster, {key}, min(valid_from) as starts, max(coalesce(valid_to, 'infinity')) as ends
    from (select *, sum(is_first::integer) over (partition by cluster, {key} order by valid_from) as stay from marked)
    group by cluster, {key}, stay
)

select versions.cluster, versions.{key} as object, valid_from as moment
from versions
anti join stays
    on stays.cluster = versions.cluster and stays.{key} = versions.{key}
    -- Pruning drops an object's early versions and keeps its older rows in other tables.
    and starts <= greatest(valid_from, {horizon}) and coalesce(valid_to, 'infinity') <= ends
