-- The hours of a node that was surely there from counted_from to surely_until, and was gone by possibly_until. The time
-- between those two counts half, so a node leaves midway. Only the part from `since` to `until` counts, if they are given.
create macro node_hours(counted_from, surely_until, possibly_until, since := null, until := null) as (
    greatest(epoch_us(least(surely_until, until)) - epoch_us(greatest(counted_from, since)), 0)
    + greatest(epoch_us(least(possibly_until, until)) - epoch_us(greatest(counted_from, since)), 0)
) / 7200000000
