-- A list of amounts, each to two places, that add up to their rounded total.
create macro rounded_parts(amounts) as [
    round(round(list_sum(amounts[:place]), 2) - coalesce(round(list_sum(amounts[:place - 1]), 2), 0), 2) + 0
    for place in range(1, len(amounts) + 1)
]
