-- One row per currency that an import adds or replaces. New instances and times must not hide a drop in the others.
with replaced as materialized (from pieces('old_bill_charges', 'imported') where is_held),

amounts as (
    select currency, cost, 'before' as measure from old_bill_charges
    union all select currency, cost, 'after' from new_bill_charges
    union all select currency, cost, 'replaced' from replaced
    union all select currency, cost, 'replacement' from pieces('new_bill_charges', 'replaced') where is_held
)

select currency,
    round(coalesce(sum(cost) filter (measure = 'before'), 0), 6),
    round(coalesce(sum(cost) filter (measure = 'after'), 0), 6),
    round(coalesce(sum(cost) filter (measure = 'replaced'), 0), 6),
    round(coalesce(sum(cost) filter (measure = 'replacement'), 0), 6)
from amounts
where currency in (select currency from imported union select currency from replaced)
group by currency
order by currency
