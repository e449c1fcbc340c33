-- When each cluster was observed: the ten with the longest gaps, and the rest on one line. Silent means that nothing tried.
with stretches as materialized (
    select cluster, state, is_gap, error_class, greatest(started_at, $start) as started_at, least(ended_at, $stop) as ended_at
    from coverage
    where cluster in $clusters and started_at <= $stop and coalesce(ended_at, $stop) >= $start
),

worst as (
    select cluster, row_number() over (order by sum(hours_between(started_at, ended_at)) filter (is_gap) desc nulls last, cluster) as place
    from stretches
    group by cluster
)

select if(place <= 10, cluster, 'other') as line, cluster, state, started_at, ended_at, error_class
from stretches
join worst using (cluster)
order by least(place, 11), is_gap, started_at
