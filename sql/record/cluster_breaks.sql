-- One row per snapshot at which nodes come or go because the record starts or ends, and not because the fleet changed.
--
-- cause: first (the first observation), retired, resumed (the observation after a retirement) or rebuilt (a new cluster_uid).
create view cluster_breaks as
with firsts as (
    select cluster, cluster_uid, min(taken_at) as taken_at
    from landmark_observations()
    group by all
),

retirements as (
    select cluster, taken_at
    from ledger_landmarks()
    where kind = 'Node' and status = 'retired'
),

causes as (
    select cluster, min(taken_at) as taken_at, 'first' as cause
    from firsts
    group by cluster
    union all
    select cluster, taken_at, 'retired'
    from retirements
    union all
    select o.cluster, min(o.taken_at), 'resumed'
    from landmark_observations() as o
    join retirements as r on r.cluster = o.cluster and r.taken_at < o.taken_at
    group by o.cluster, r.taken_at
    union all
    -- A load refuses a uid that comes back, so each uid has one first observation.
    select cluster, taken_at, 'rebuilt'
    from firsts
    where cluster_uid is not null
    qualify row_number() over (partition by cluster order by taken_at) > 1
)

select cluster, taken_at, arg_min(cause, list_position(['first', 'retired', 'resumed', 'rebuilt'], cause)) as cause
from causes
group by cluster, taken_at
