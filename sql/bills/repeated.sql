-- One row per staged period in which most of the cost is of charges that several files have alike.
with by_file as (
    select billing_account, billing_period, instance_key, starts_at, ends_at, part, sum(cost::decimal(38, 15)) as cost
    from staged
    group by all
),

alike as (
    select billing_account, billing_period, instance_key, starts_at, ends_at, abs(cost) as cost, count(*) as files
    from by_file
    group by all
)

select billing_account, billing_period
from alike
group by all
having 2 * sum(cost * files) filter (files > 1) > sum(cost * files)
order by all
