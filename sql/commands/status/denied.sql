-- One row per cluster that is not retired and kind whose last attempt was forbidden, if that is still being tried.
with last_attempts as (
    select cluster, kind, max(taken_at) as tried_at, arg_max_null(error_class, taken_at) as error_class
    from ledger_landmarks()
    where taken_at <= latest_true_time()
    group by cluster, kind
)

select kind, cluster
from last_attempts
join clusters using (cluster)
where error_class = 'forbidden' and state <> 'retired' and tried_at >= last_ok_at - interval 1 day
order by kind, cluster
