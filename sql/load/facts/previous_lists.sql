-- The rows of `changes`, from the list before each, whose time now ends differently. The first lists of a kind share
-- one cadence, so a change among them reaches back to the first.
select
    changes.cluster, changes.kind,
    least(since, case
        when not is_listed then max(taken_at)
        when count(*) filter (status = 'ok') < 6 then min(taken_at)
        else max(taken_at) filter (status <> 'failed')
    end),
    is_pruned, is_in_ledger
from changes
left join (from ledger where status <> 'failed' or kind = 'Node') as ledger
    on ledger.cluster = changes.cluster and ledger.kind = changes.kind and taken_at < since
group by changes.cluster, changes.kind, since, is_pruned, is_listed, is_in_ledger
