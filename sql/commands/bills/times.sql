-- One row: when the stored charges of some billing periods start and end.
select min(starts_at), max(ends_at) from bill_charges where list_contains($periods::timestamptz[], billing_period)
