-- What started the most versions in the window's last seven days. Only labels and annotations can be ignored.
select table_name, key, sum(versions)::bigint as versions, sum(nodes)::bigint as nodes, config_line
from history_noise_between(greatest($start, $stop - interval 168 hour), $stop)
where cluster in $clusters
group by table_name, key, config_line
order by versions desc, table_name, key
