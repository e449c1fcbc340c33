-- One row per cluster and unbroken period from start to stop in which its pods are known: known_from to known_to.
--
-- visibility: public
create macro pod_coverage_between(start, stop) as table
from known_periods('Pod', utc(start), utc(stop))
