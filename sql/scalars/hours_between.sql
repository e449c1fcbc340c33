-- The hours from one TIMESTAMPTZ to another. Subtracting them would count days in the connection's zone.
create macro hours_between(earlier, later) as (epoch_us(later) - epoch_us(earlier)) / 3600000000
