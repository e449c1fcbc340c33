-- True if two half-open periods share an instant, where a NULL end is open. It joins two history tables:
-- periods_overlap(a.valid_from, a.valid_to, b.valid_from, b.valid_to).
create macro periods_overlap(a_from, a_to, b_from, b_to) as
(b_to is null or a_from < b_to) and (a_to is null or b_from < a_to)
