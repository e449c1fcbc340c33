-- The UTC date of a TIMESTAMPTZ. A cast to DATE would follow the connection's zone.
create macro utc_day(moment) as make_timestamp(epoch_us(moment))::date
