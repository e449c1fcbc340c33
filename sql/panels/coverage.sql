-- When each cluster was observed, those with the longest gaps first. Silent means that nothing tried.
with stretches as (
    select
        cluster, state, greatest(started_at, $start) as started_at, least(ended_at, $stop) as ended_at, error_class, is_gap,
        ongoing or coverage.ended_at > $stop as is_last
    from coverage
    where cluster in $clusters and started_at <= $stop and coalesce(ended_at, $stop) >= $start
)

from stretches
order by sum(hours_between(started_at, ended_at)) filter (is_gap) over (partition by cluster) desc nulls last, cluster, started_at
