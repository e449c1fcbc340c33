-- The fleet at each step from start to stop, both included, with the columns of fleet_daily. Steps are taken in UTC.
create macro fleet_series(start, stop, step) as table
select * exclude (labels)
from fleet_states(utc(start), utc(stop), step)
