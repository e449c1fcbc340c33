-- One row: when the stored bills start and end. Of a bill that 0.2.0 imported, only its period may be left.
select min(starts_at), max(ends_at)
from (
    select starts_at, ends_at from bill_charges
    union all select starts_at, ends_at from bill_totals
    union all select billing_period, billing_period + to_microseconds(1) from bills where other_cost is null
)
