-- One row per cluster with an observation that is dated in the future: the last such time.
select cluster, max(taken_at) as taken_at
from landmark_observations()
where taken_at > latest_true_time()
group by cluster
order by cluster
