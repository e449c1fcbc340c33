-- What history_noise counts from start to stop, by cluster too.
--
-- visibility: public
create macro history_noise_between(start, stop) as table
select cluster, table_name, key, count(*) as versions, count(distinct node_uid) as nodes, config_line
from noisy_versions_between(start, stop)
group by all
