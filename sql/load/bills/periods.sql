-- The rows of bills once the import is in. A period's rows can be counted only if one export has them all.
with every_row as not materialized (
    select columns('^billing_|^currency$|_at$|^cost$'), state, true as is_charge
    from (
        select *, 'before' as state from old_charges
        union all by name select *, 'after' as state from new_charges
        union all by name select *, 'imported' as state from imported_charges
    )
    union all by name
    select columns('^billing_|^currency$|_at$|^cost$'), state, false as is_charge
    from (
        select *, 'before' as state from old_totals
        union all by name select *, 'after' as state from new_totals
        union all by name select *, 'imported' as state from imported_totals
    )
),

touched as materialized (
    select billing_account, billing_period, currency,
        count(*) filter (state = 'imported') as imported_rows,
        sum(hash(starts_at, ends_at, cost, is_charge)) filter (state = 'before')
            is distinct from sum(hash(starts_at, ends_at, cost, is_charge)) filter (state = 'after') as is_changed
    from every_row
    group by all
),

stored as (
    select billing_account, billing_period, currency, count(*) as stored_rows, bool_or(is_correction is null) as has_format_2,
        sum(cost::decimal(38, 9)) filter (is_charge) as of_instances, sum(cost::decimal(38, 9)) filter (not is_charge) as of_others
    from (select *, true as is_charge from all_charges union all by name select *, false as is_charge from all_totals)
    where billing_period in (select billing_period from touched)
    group by all
)

select
    billing_account, billing_period, currency,
    case when stored_rows = imported_rows then counts.row_count when not is_changed then old.row_count end as row_count,
    case
        when has_format_2 is not true then (coalesce(of_instances, 0) + coalesce(of_others, 0))::double
        when not is_changed then old.cost
    end as cost,
    coalesce(of_instances, 0)::double as instance_cost,
    case when has_format_2 is not true then coalesce(of_others, 0)::double end as other_cost
from touched
left join stored using (billing_account, billing_period, currency)
left join counts using (billing_account, billing_period, currency)
left join old_bills as old using (billing_account, billing_period, currency)
union all
from old_bills anti join touched using (billing_account, billing_period, currency)
