-- A made-up FOCUS export for the finished days of the demo's AWS nodes, at the cost that its prices give them.
-- A savings plan covers payments-us, and some of it goes unused at weekends.
with days as (
    select day, day::timestamp at time zone 'UTC' as starts, starts + interval 1 day as ends
    from (select distinct day from node_costs_daily where day < (select max(day) from node_costs_daily))
),

charges as (
    select counted_from as starts, possibly_until as ends, cluster, instance_id as resource, 'Amazon EC2' as service, cost,
        case when capacity_type = 'spot' then 'Dynamic' when cluster = 'payments-us' then 'Committed' else 'Standard' end as pricing
    from node_costs_daily
    semi join days using (day)
    where provider = 'aws' and cost > 0
    union all
    -- This machine never joined its cluster.
    select starts, ends, 'shop-eu', 'i-0dead0000000beef0', 'Amazon EC2', 8.64, 'Standard' from days
    union all
    select starts, ends, 'payments-us', 'savings-plan-1', 'Savings Plans', 19.2, 'Committed' from days where isodow(day) > 5
    union all
    select starts, ends, cluster, cluster, service, cost, 'Standard'
    from days, (values ('shop-eu'), ('payments-us')) as c(cluster), (values ('Amazon EKS', 2.4), ('Amazon S3', 11.5)) as s(service, cost)
)

select
    'demo' as BillingAccountId, cluster as SubAccountId, 'USD' as BillingCurrency, 'Usage' as ChargeCategory,
    date_trunc('month', starts) as BillingPeriodStart, starts as ChargePeriodStart, ends as ChargePeriodEnd,
    resource as ResourceId, service as ServiceName, pricing as PricingCategory,
    case when pricing = 'Committed' then 'savings-plan-1' end as CommitmentDiscountId,
    case when pricing = 'Committed' then if(resource = 'savings-plan-1', 'Unused', 'Used') end as CommitmentDiscountStatus,
    round(cost, 6) as EffectiveCost,
    round(cost / if(pricing = 'Committed', 0.72, 1), 6) as ContractedCost,
    round(if(pricing = 'Dynamic', cost * 2.5, ContractedCost / 0.95), 6) as ListCost
from charges
