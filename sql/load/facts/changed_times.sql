-- One row per cluster and kind whose rows differ between two sets: the first time at which they do. Those up to the
-- time that is pruned have a row of their own.
--
-- `edges` has a +1 where a row of the one set begins or a row of the other ends, and a -1 for the reverse.
select cluster, kind, min(moment) as since, moment <= {pruned} as is_pruned, bool_or(is_listed) as is_listed,
    bool_or(is_in_ledger) as is_in_ledger
from (
    select cluster, kind, moment, is_listed, is_in_ledger
    from edges
    where moment is not null
    group by cluster, kind, moment, is_listed, is_in_ledger, row_hash
    having sum(weight) <> 0
)
where is_listed or kind = 'Node'
group by cluster, kind, is_pruned
