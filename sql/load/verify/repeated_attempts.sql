-- Instants at which the ledger has two good snapshots of one cluster and kind.
select cluster, kind as object, taken_at as moment
from ledger
where status <> 'failed'
group by all
having count(*) > 1
