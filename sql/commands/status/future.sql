-- One row per cluster with a snapshot of any kind that is dated in the future: the last such time.
select cluster, max(taken_at) as taken_at
from ledger_landmarks()
where status <> 'failed' and taken_at > latest_true_time()
group by cluster
order by cluster
