-- One row per version: the rows of `affected`, changed by `delta`.
--
-- Every row is a +1 edge where it starts and a -1 edge where it ends. Summed by content and time, the edges of rows
-- that touch cancel, and so do those of an empty interval. What is left alternates, and is paired in order.
with edges as (
    select * exclude (valid_from, valid_to), valid_from as _moment, 1 as _weight from affected
    union all by name
    select * exclude (valid_from, valid_to), valid_to as _moment, -1 as _weight from affected where valid_to is not null
    union all by name
    select * from delta
),

net as (
    select {content}, {carried} _moment, sum(_weight) as _change
    from edges
    group by all
    having sum(_weight) <> 0
),

versions as (
    select
        {content}, {carried}
        list_sort(list(_moment) filter (where _change > 0)) as _starts,
        list_sort(list(_moment) filter (where _change < 0)) as _ends,
        max(abs(_change)) as _largest_change
    from net
    group by all
)

select {columns}
from (select *, unnest(_starts) as valid_from, unnest(_ends) as valid_to from versions)
where case
    when _largest_change = 1 and valid_from < coalesce(valid_to, 'infinity') then true
    else error('the stored history overlaps itself, so nothing was loaded. Run "nodeledger verify".')
end
