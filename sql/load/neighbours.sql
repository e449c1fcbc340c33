-- One row per incoming attempt: its twin in the ledger, if any, and the time of the next good snapshot.
select twin.status as twin_status, twin.digest as twin_digest, later.taken_at as next_at
from arrivals
asof left join (select * from ledger where status <> 'failed') as later
    on later.cluster = arrivals.cluster and later.kind = arrivals.kind and arrivals.taken_at < later.taken_at
left join ledger as twin
    on twin.cluster = arrivals.cluster and twin.kind = arrivals.kind and twin.taken_at = arrivals.taken_at
    and (twin.status = 'failed') = (arrivals.status = 'failed')
order by arrivals.position
