-- The rows of a table that is given by its name, and has cluster, namespace, valid_from and valid_to, with the labels
-- of their namespace. A row is cut where those changed. They are NULL where the namespace was not known.
create macro labelled(versions_table, start, stop) as table
with touching as (
    from namespaces_history where valid_from <= stop and coalesce(valid_to > start, true)
),

edges as (
    select cluster, name as namespace, valid_from as since, labels from touching
    union all
    select cluster, name, unnest(['-infinity', valid_to]), null from touching
),

periods as (
    select cluster, namespace, since, any_value(labels) as namespace_labels,
        lead(since) over (partition by cluster, namespace order by since) as until
    from edges
    where since is not null
    group by cluster, namespace, since
)

select * exclude (since, until) replace (greatest(valid_from, since) as valid_from, least(valid_to, until) as valid_to)
from query_table(versions_table)
left join periods using (cluster, namespace)
where coalesce(since < valid_to, true) and coalesce(valid_from < until, true)
    and greatest(valid_from, since) <= stop and coalesce(least(valid_to, until) > start, true)
