-- What is left of the stored totals beside the arriving ones. A day's total gives way if their times overlap, so that
-- an export of the day's later hours adds to it. Corrections and late usage give way only to those of the same bill.
with keyed as materialized (
    select *, (
        payer(billing_account, sub_account), service, make_timestamp(epoch_us(starts_at))::date, is_correction,
        case when is_correction then billing_period else late_in(billing_period, ends_at) end
    )::varchar as total
    from (select *, true as is_earlier from new_totals union all by name select *, false as is_earlier from arriving)
)

select * exclude (total, is_earlier)
from (from keyed where is_earlier) as old
anti join (select total, min(starts_at) as low, max(ends_at) as high from keyed where not is_earlier group by total) as new
    on old.total = new.total and starts_at < high and low < ends_at
