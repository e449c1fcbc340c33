-- The rows of bill_totals for the staged files.
select
    billing_account, billing_period, currency, sub_account, service, min(starts_at) as starts_at, max(ends_at) as ends_at,
    case when not is_unknown then sum(cost)::double end as cost, is_correction, commitment_id, commitment_status
from staged
group by billing_account, billing_period, currency, sub_account, service, day, last_day, is_unknown, is_correction, commitment_id, commitment_status
