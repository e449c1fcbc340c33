-- The rows of bills once the arriving charges are in. Other services' rows are not kept, so the totals of a period
-- that several exports make up cannot be told.
with stored as (
    select billing_account, billing_period, currency,
        sum(cost::decimal(38, 9))::double as instance_cost, bool_or(is_earlier) as has_earlier
    from merged
    group by all
),

changed as (
    select distinct billing_account, billing_period, currency
    from (select * exclude (is_earlier) from merged except all from new_bill_charges)
),

chosen as (
    select billing_account, billing_period, currency, stored.instance_cost,
        case
            when totals.row_count is not null and has_earlier is not true then (totals.row_count, totals.cost)
            when changed.currency is null then (old.row_count, old.cost)
        end::struct(row_count bigint, cost double) as whole
    from new_bills as old
    full join totals using (billing_account, billing_period, currency)
    left join stored using (billing_account, billing_period, currency)
    left join changed using (billing_account, billing_period, currency)
)

select billing_account, billing_period, currency, whole.row_count, whole.cost, coalesce(instance_cost, 0) as instance_cost
from chosen
