-- Good snapshots whose number of objects is not the number that the history has at that time.
with edges as (
    select cluster, valid_from as moment, 1 as change, null as expected from root
    union all
    select cluster, valid_to, -1, null from root where valid_to is not null
    union all
    select cluster, taken_at, 0, object_count from ledger where status <> 'failed' and kind = {kind}
)

select cluster, format('{{}} objects, not {{}}', found, expected) as object, moment
from (select *, sum(change) over (partition by cluster order by moment) as found from edges)
where found <> expected and moment >= coalesce({horizon}, '-infinity')
