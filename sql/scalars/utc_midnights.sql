-- The start, in microseconds, of each UTC day that a half-open period touches.
create macro utc_midnights(period_from, period_to) as
range(epoch_us(period_from) // 86400000000 * 86400000000, epoch_us(period_to), 86400000000)
