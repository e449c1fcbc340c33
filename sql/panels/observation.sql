-- The cluster's observations on either side of a time.
select max(taken_at) filter (taken_at <= $at) as before, min(taken_at) filter (taken_at > $at) as after
from observations
where cluster in $clusters
