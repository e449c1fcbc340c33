-- What makes the history grow, and which line of config would stop it?
--
-- range: 7d
-- groups: cluster
select $by table_name, key, sum(versions)::bigint as versions, sum(nodes)::bigint as nodes, config_line,
    bool_or(is_stale) as is_stale
from history_noise_between($start, $stop)
join $scope using (cluster)
group by all
order by $by versions desc, table_name, key
