-- The 95% interval for the mean of a count of independent events, as [low, high], by Byar's approximation.
create macro poisson_bounds(events) as [
    coalesce(events * (1 - 1 / (9 * nullif(events, 0)) - 1.959964 / (3 * sqrt(nullif(events, 0)))) ** 3, 0),
    (events + 1) * (1 - 1 / (9 * (events + 1)) + 1.959964 / (3 * sqrt(events + 1))) ** 3
]
