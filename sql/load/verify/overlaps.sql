-- Versions that are valid at the same time as another of the same row, or are valid at no time.
select cluster, {key} as object, valid_from as moment
from (
    select *, lag(coalesce(valid_to, 'infinity')) over (partition by identity order by valid_from, valid_to) as previous_to
    from versions
)
where valid_from < previous_to or valid_to <= valid_from or valid_from is null
