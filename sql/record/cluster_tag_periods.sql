-- One row per cluster that has ever had a tag, and period in which its tags stayed the same.
--
-- valid_from: When these tags were loaded. The first period starts in 1970.
-- valid_to: When they changed. NULL while they hold.
-- tags: The cluster's tags then.
create view cluster_tag_periods as
with starts as (
    select cluster, valid_from from cluster_tags_history
    union
    select cluster, changed_at from cluster_tag_changes
),

periods as (
    select *, lead(valid_from) over (partition by cluster order by valid_from) as valid_to
    from starts
)

select
    p.cluster, p.valid_from, p.valid_to,
    coalesce(map_from_entries(list((key, value) order by key) filter (key is not null)), map {}) as tags
from periods as p
left join cluster_tags_history as t
    on t.cluster = p.cluster and t.valid_from <= p.valid_from and p.valid_from < coalesce(t.valid_to, 'infinity')
group by p.cluster, p.valid_from, p.valid_to
