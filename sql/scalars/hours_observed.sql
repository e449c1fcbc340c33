-- The node_hours that lie from one time to another, either of which may be NULL, and in a list of {since, until}.
create macro hours_observed(counted_from, surely_until, possibly_until, periods, not_before, not_after) as coalesce(list_sum([
    node_hours(counted_from, surely_until, possibly_until, since := greatest(each_period.since, not_before), until := least(each_period.until, not_after))
    for each_period in periods
]), 0)
