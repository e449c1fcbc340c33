-- Versions that start or end at a time when no good snapshot was taken.
select cluster, any_value({key}) as object, moment
from (select cluster, {key}, unnest([valid_from, valid_to]) as moment from versions)
anti join (select cluster, taken_at as moment from ledger where status <> 'failed') using (cluster, moment)
where moment >= coalesce({horizon}, '-infinity')
group by cluster, moment
