-- A month's cost beside that of the month before, the largest first.
with months as (
    select *, true as is_later from $later
    union all by name
    select *, false as is_later from $earlier
)

select $groups currency,
    round(sum(cost) filter (is_later), 2) as cost,
    round(sum(cost) filter (not is_later), 2) as previous_cost,
    array_to_string(list_sort(list_distinct(list(source) filter (is_later and cost is not null))), ', ') as source,
    sum(unpriced_hours) filter (is_later) as unpriced_hours,
    sum(unpriced_hours) filter (not is_later) as previous_unpriced_hours
-- Hours with no price have no currency, and join the rest of their group.
from (select * replace (coalesce(currency, min(currency) over (partition by $groups true)) as currency) from months)
group by all
order by currency nulls last, cost desc nulls last, $groups previous_cost
