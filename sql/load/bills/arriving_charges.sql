-- The rows of bill_charges for the staged files. Usage is added up, apart from that which lacks a figure. Each
-- correction keeps its own row, by which a later import knows it, and one that several exports have counts once.
--
-- Decimals add up the same in any order, so that a repeated import changes nothing.
with unknown as materialized (
    select distinct instance_key, starts_at, ends_at from staged where cost is null and not is_correction
),

usage as (
    select
        billing_account, billing_period, currency, instance_key, starts_at, ends_at, is_correction, sub_account, service,
        pricing_category, commitment_id, commitment_status, sum(columns('cost$')::decimal(38, 12))::double
    from staged
    where not is_correction
    group by
        billing_account, billing_period, currency, instance_key, starts_at, ends_at, is_correction, sub_account, service,
        pricing_category, commitment_id, commitment_status, cost is null, list_cost is null, contracted_cost is null
)

from usage
-- Beside usage of unknown cost, a cost of 0 would make the instance look free.
anti join unknown on usage.cost = 0 and usage.instance_key = unknown.instance_key
    and usage.starts_at = unknown.starts_at and usage.ends_at = unknown.ends_at
union all by name
select * exclude (sku, delivery, part, occurrence)
from (
    select *, row_number() over (
        partition by delivery, billing_period, currency, instance_key, starts_at, ends_at, cost order by sku, list_cost
    ) as occurrence
    from staged
    where is_correction
)
qualify row_number() over (
    partition by billing_period, currency, instance_key, starts_at, ends_at, cost, occurrence order by billing_account
) = 1
