-- The fleet at each step from start to stop, both included, with the columns of fleet_daily. Steps are taken in UTC.
--
-- visibility: public
create macro fleet_series(start, stop, step) as table
with counted as (
    select *, 0 as attributes from bridged('nodes_history', utc(start), utc(stop))
)

select * exclude (attributes)
from fleet_states('counted', utc(start), utc(stop), step)
