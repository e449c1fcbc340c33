-- For those of `marks` that a charge touches, the time of such charges. A charge is shared by how long its nodes existed.
select mark, min(starts_at), max(ends_at)
from (select distinct starts_at, ends_at from bill_charges where ends_at > {earliest})
join marks on ends_at > since and coalesce(starts_at <= through, true)
group by mark
