-- A time as the Kubernetes API spells it.
create macro api_time(moment) as strftime(make_timestamp(epoch_us(moment)), '%Y-%m-%dT%H:%M:%SZ')
