-- The last time from start to stop at which a cluster's pods are known. No row if there is none.
select least(max(known_to), $stop::timestamptz) as known_until
from pod_coverage_between($start::timestamptz, $stop::timestamptz)
where cluster = $cluster
having count(*) > 0
