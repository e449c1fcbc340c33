-- What is left of the stored charges beside the arriving ones.
with corrections as (
    select *, row_number() over (
        partition by is_earlier, billing_period, currency, instance_key, starts_at, ends_at, cost
        order by billing_account
    ) as occurrence
    from (select *, true as is_earlier from new_charges union all by name select *, false as is_earlier from arriving)
    where is_correction
)

select * exclude (is_held)
from pieces('new_charges', 'arriving') as old
-- Format 2 did not mark corrections, so one that arrives may be stored already, alone or in a sum of late usage.
anti join (from arriving where is_correction) as new
    on (old.billing_period, old.instance_key, old.starts_at, old.ends_at)
        = (new.billing_period, new.instance_key, new.starts_at, new.ends_at)
    and old.is_correction is null and (old.cost = new.cost or late_in(old.billing_period, old.ends_at) is not null)
where not is_held
union all by name
select * exclude (occurrence, is_earlier)
from corrections
qualify bool_and(is_earlier) over (partition by billing_period, currency, instance_key, starts_at, ends_at, cost, occurrence)
