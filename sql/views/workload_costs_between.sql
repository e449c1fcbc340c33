-- The rows of node_costs_between, each split by what the node's pods requested. The parts add up to the whole: (idle)
-- is what no pod requested, and (unknown) is the time in which pods are not known.
--
-- visibility: public
create macro workload_costs_between(start, stop) as table
select * exclude (surely_until)
from workload_costs(utc(start), utc(stop))
