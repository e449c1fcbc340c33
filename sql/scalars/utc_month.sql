-- The start of the UTC month that a TIMESTAMPTZ is in.
create macro utc_month(moment) as
make_timestamptz(epoch_us(date_trunc('month', make_timestamp(epoch_us(moment)))::timestamp))
