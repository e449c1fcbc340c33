-- The rows of bills for the staged files.
select totals.*, coalesce(instance_cost, 0) as instance_cost
from totals
left join (
    select billing_account, billing_period, currency, sum(cost::decimal(38, 15))::double as instance_cost
    from staged
    group by all
) using (billing_account, billing_period, currency)
