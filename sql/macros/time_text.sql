-- A TIMESTAMPTZ in RFC 3339 to the second, whatever the connection's zone.
create macro time_text(moment) as strftime(make_timestamp(epoch_us(moment)), '%Y-%m-%dT%H:%M:%SZ')
