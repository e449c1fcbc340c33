-- What each table of costs shows for a group and currency.
round(sum(cost)::numeric, 2)::float8 as cost, currency,
    case when min(source) = max(source) then min(source) else 'mixed' end as source,
    round(sum(unpriced_hours)::numeric, 2)::float8 as unpriced_hours
