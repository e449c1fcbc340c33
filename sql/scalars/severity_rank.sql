-- 4 for critical, 3 for high, 2 for medium, 1 for low, and 0 for a severity that is not known.
--
-- visibility: public
create macro severity_rank(severity_name) as coalesce(list_position(['low', 'medium', 'high', 'critical'], severity_name), 0)
