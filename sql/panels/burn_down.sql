-- The nodes that were exposed at the end of each UTC day, with the uncertain ones.
with days as materialized (
    select day, advisory, severity, nodes_now + uncertain_now as nodes, uncertain_now
    from $exposed
    where $advisories::varchar[] is null or advisory in $advisories::varchar[]
)

select *, max(place) over () as advisories
from days
join (
    select advisory, row_number() over (order by severity_rank(any_value(severity)) desc, max(day) desc, arg_max(nodes, day) desc, advisory) as place
    from days
    group by advisory
) using (advisory)
order by place, day
