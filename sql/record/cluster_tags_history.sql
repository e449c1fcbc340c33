-- One row per value that a cluster's tag has had. cluster_tags has those of today.
--
-- key: The tag's key.
-- value: The tag's value.
-- valid_from: When the value was loaded. A tag's first value holds for all of the past, so it starts in 1970.
-- valid_to: When it was changed or taken away. NULL while it holds.
create view cluster_tags_history as
with held as (
    select cluster, key, old_value as value, changed_at as valid_to from cluster_tag_changes
    union all
    select cluster, key, value, null from cluster_tags
)

select
    cluster,
    key,
    value,
    coalesce(lag(valid_to) over (partition by cluster, key order by valid_to nulls last), make_timestamptz(0)) as valid_from,
    valid_to
from held
qualify value is not null
