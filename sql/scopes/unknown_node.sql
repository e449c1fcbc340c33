-- One row: the attributes of a node of which nothing is known, and whether such a node is_wanted.
select $attributes
from (select 1)
left join (from nodes limit 0) on true
