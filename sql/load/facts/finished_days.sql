-- One row per cluster: when its record begins, the midnight that ends its last finished day, whether nothing
-- follows that, and how long its state is carried on.
-- A day is finished once the nodes have been observed at or after its end, or the cluster is retired.
with ends as (
    select
        cluster,
        min(taken_at) as first_at,
        max(taken_at) as last_at,
        bool_or(kind = 'Event' and status = 'ok') as has_events,
        max(taken_at) filter (kind = 'Node' and status = 'ok') as observed_at,
        max(taken_at) filter (kind = 'Node' and status = 'retired') as retired_at
    from ledger_landmarks()
    where taken_at <= latest_true_time()
    group by cluster
)

select
    cluster,
    first_at,
    case
        when retired_at = last_at then utc_midnight(last_at) + to_hours(24)
        when observed_at is null or retired_at > observed_at then utc_midnight(last_at)
        else utc_midnight(observed_at)
    end as until,
    coalesce(retired_at = last_at, false) as is_retired,
    has_events,
    greatest(last_at, stale_at) as known_until
from ends
left join cluster_cadence using (cluster)
