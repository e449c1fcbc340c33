-- What started the most versions in the window. Only labels and annotations can be ignored.
select table_name, key, sum(versions)::bigint as versions, sum(nodes)::bigint as nodes, config_line
from history_noise_between($start, $stop)
where cluster in $clusters
group by table_name, key, config_line
order by versions desc, table_name, key
