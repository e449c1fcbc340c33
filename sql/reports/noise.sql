-- What makes the history grow, and which line of config would stop it?
--
-- range: 7d
-- day: utc_day(valid_from)
select $by table_name, key, count(*) as versions, count(distinct (cluster, node_uid)) as nodes, config_line,
    bool_or(is_stale) as is_stale
from (select $calendar * from noisy_versions_between($start, $stop))
$join_scope
where scope_from <= valid_from and valid_from < scope_to
group by all
order by $by versions desc, table_name, key
