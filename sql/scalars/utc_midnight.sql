-- The start of the UTC day that a TIMESTAMPTZ is in.
create macro utc_midnight(moment) as make_timestamptz(epoch_us(make_timestamp(epoch_us(moment))::date))
