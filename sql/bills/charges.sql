-- The rows of bill_charges for the staged files. Decimals add up the same in any order, so a repeat changes nothing.
select
    billing_account, billing_period, currency, instance_key, starts_at, ends_at,
    sum(cost::decimal(38, 15))::double as cost
from staged
group by all
