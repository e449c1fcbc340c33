-- One row per currency that an import adds or replaces. New instances and times must not hide a drop in the others.
with replaced as materialized (
    select billing_period, currency, instance_key, starts_at, ends_at, is_correction, columns('cost$')
    from pieces('old_charges', 'imported_charges')
    where is_held
),

amounts as (
    select currency, instance_cost as cost, 'before' as measure from old_bills
    union all select currency, instance_cost, 'after' from new_bills
    union all select currency, cost, 'replaced' from replaced
    union all select currency, cost, 'replacement' from pieces('new_charges', 'replaced') where is_held
)

select currency,
    round(coalesce(sum(cost) filter (measure = 'before'), 0), 6),
    round(coalesce(sum(cost) filter (measure = 'after'), 0), 6),
    round(coalesce(sum(cost) filter (measure = 'replaced'), 0), 6),
    round(coalesce(sum(cost) filter (measure = 'replacement'), 0), 6)
from amounts
where currency in (select currency from imported_charges union select currency from replaced)
group by currency
order by currency
