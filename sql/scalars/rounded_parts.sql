-- A list of amounts, each to two places, that go on from an earlier total and add up to the rounded whole.
create macro rounded_parts(amounts, earlier) as [
    round(round(earlier + list_sum(amounts[:place]), 2) - round(earlier + coalesce(list_sum(amounts[:place - 1]), 0), 2), 2) + 0
    for place in range(1, len(amounts) + 1)
]
