-- The sum of the known amounts, given how many others are unknown. It is NULL, not 0, if only unknown ones count.
create macro known_sum(total, unknowns) as
case when coalesce(total, 0) = 0 and unknowns > 0 then null else coalesce(total, 0) end
