-- An aggregate: known_sum over the rows that are not of virtual nodes.
create macro machine_sum(amount, is_left_out) as
known_sum(sum(amount) filter (not is_left_out), count(*) filter (not is_left_out and amount is null))
