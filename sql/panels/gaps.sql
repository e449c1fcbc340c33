-- The stretches in which any of the clusters was not observed, joined where they overlap.
with gaps as (
    select cluster, greatest(started_at, $start) as started_at, least(ended_at, $stop) as ended_at
    from coverage
    where is_gap and cluster in $clusters and started_at < $stop and coalesce(ended_at, $stop) > $start
),

marked as (
    select *, started_at > max(ended_at) over (order by started_at rows between unbounded preceding and 1 preceding) as is_new
    from gaps
)

select min(started_at) as started_at, max(ended_at) as ended_at, count(distinct cluster) as clusters
from (select *, count(*) filter (is_new) over (order by started_at) as stretch from marked)
group by stretch
order by started_at
