-- One row per incoming attempt: the ledger's row at the same instant, if any, and the time of the next good snapshot.
select stored.status as stored_status, stored.digest as stored_digest, later.taken_at as next_at, stored.source as stored_source
from arrivals
asof left join (select * from ledger where status <> 'failed') as later
    on later.cluster = arrivals.cluster and later.kind = arrivals.kind and arrivals.taken_at < later.taken_at
left join ledger as stored
    on stored.cluster = arrivals.cluster and stored.kind = arrivals.kind and stored.taken_at = arrivals.taken_at
    and (stored.status = 'failed') = (arrivals.status = 'failed')
order by arrivals.position
