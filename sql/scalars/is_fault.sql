-- True if a condition with this status is a problem, by the config's bad_conditions and else by is_bad_condition().
--
-- The config's patterns are read as one list, the longest first. A correlated subquery would join every row to them.
--
-- visibility: public
create macro is_fault(condition_type, condition_status) as
case coalesce(
    list_filter(
        (select list([key, value] order by length(key) desc, key desc) from settings where name = 'bad_condition'),
        lambda configured: condition_type glob configured[1] and condition_type <> 'Ready'
    )[1][2],
    'built-in'
)
    when 'True' then condition_status is not distinct from 'True'
    when 'False' then condition_status is not distinct from 'False'
    when 'built-in' then is_bad_condition(condition_type, condition_status)
end
