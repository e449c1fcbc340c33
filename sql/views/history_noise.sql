-- One row per table and key: how many versions it started on nodes that were already there.
-- history_noise_between(start, stop) reads a range faster.
--
-- table_name: The table that holds the versions.
-- key: The label, annotation or taint key, condition or address type, repository, volume driver or resource.
-- versions: The versions started.
-- nodes: The nodes that they were on.
-- config_line: The line of nodeledger.toml that ignores it. Only labels and annotations can be ignored.
create view history_noise as
select table_name, key, sum(versions)::bigint as versions, sum(nodes)::bigint as nodes, config_line
from history_noise_between('0001-01-01', '9999-01-01')
group by all
