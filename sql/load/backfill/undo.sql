-- The rows of `stored` with each end that a backfilled snapshot saw moved to the next real one. Those left empty go.
with started as (
    select stored.* replace (coalesce(moved_to, valid_from) as valid_from)
    from stored asof join moved_times on valid_from >= starts
),

ended as (
    select started.* replace (nullif(coalesce(moved_to, valid_to), 'infinity') as valid_to)
    from started asof left join moved_times on valid_to >= starts
)

from ended where valid_from < coalesce(valid_to, 'infinity')
