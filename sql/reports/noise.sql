-- What makes the history grow, and which line of config would stop it?
--
-- range: 7d
-- groups: cluster
select $by table_name, key, count(*) as versions, count(distinct (cluster, node_uid)) as nodes, config_line,
    bool_or(is_stale) as is_stale
from noisy_versions_between($start, $stop)
join $node_scope using (cluster, node_uid)
where scope_from <= valid_from and valid_from < scope_to
group by all
order by $by versions desc, table_name, key
