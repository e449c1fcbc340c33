-- The rows of bill_charges for the staged files. Usage is added up, apart from that of unknown cost. Each correction
-- keeps its own row, by which a later import knows it, and one that several exports have counts once.
with usage as (
    select billing_account, billing_period, currency, instance_key, starts_at, ends_at, cost is null as is_unknown,
        sum(cost) as amount
    from staged
    where not is_correction
    group by all
),

corrections as (
    select *, row_number() over (
        partition by delivery, billing_period, currency, instance_key, starts_at, ends_at, cost
    ) as occurrence
    from staged
    where is_correction
)

select * exclude (is_unknown, amount), amount::double as cost, false as is_correction
from usage
-- Beside usage of unknown cost, a cost of 0 would make the instance look free.
qualify amount is distinct from 0 or not bool_or(is_unknown) over (partition by instance_key, starts_at, ends_at)
union all
select min(billing_account), billing_period, currency, instance_key, starts_at, ends_at, cost::double, true
from corrections
group by billing_period, currency, instance_key, starts_at, ends_at, cost, occurrence
