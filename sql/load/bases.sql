-- One row per increment whose base is in the ledger: whether another snapshot lies between the two.
select position, previous.taken_at > increments.base_at as is_interrupted
from increments
semi join (select * from ledger where status = 'ok' and source = 'watch') as base
    on base.cluster = increments.cluster and base.kind = increments.kind and base.taken_at = increments.base_at
asof join (select * from ledger where status <> 'failed') as previous
    on previous.cluster = increments.cluster and previous.kind = increments.kind
    and increments.taken_at > previous.taken_at
