-- One row per node that was there at or after start, and period from start to stop in which it had the wanted labels
-- and those of label_keys stayed the same. A node's first period has no start, and its last no end.
create macro node_label_periods(start, stop, label_keys, wanted_labels) as table
with changes as (
    select cluster, node_uid, valid_from, only_labels(labels, label_keys) as kept, has_labels(labels, wanted_labels) as is_wanted
    from nodes_history
    where valid_to is null or valid_to >= utc(start)
    window in_turn as (partition by cluster, node_uid order by valid_from)
    qualify row_number() over in_turn = 1 or valid_from <= utc(stop) and (
        kept is distinct from lag(kept) over in_turn or is_wanted <> lag(is_wanted) over in_turn
    )
)

select
    cluster,
    node_uid,
    kept as labels,
    case when row_number() over in_turn = 1 or valid_from <= utc(start) then '-infinity' else valid_from end as labelled_from,
    coalesce(lead(valid_from) over in_turn, 'infinity') as labelled_to
from changes
window in_turn as (partition by cluster, node_uid order by valid_from)
qualify is_wanted and labelled_to > utc(start)
