-- Nodes that run the ten most common versions and the rest, the oldest at the bottom.
with series as materialized (
    from software_series($component, $start, $stop, $step)
    where cluster in $clusters and contains(lower(version), lower($search))
),

common as (
    select version, if(row_number() over (order by sum(nodes) desc, version) <= 10, version, 'other') as shown_as
    from series
    group by version
)

select ts, shown_as as version, sum(nodes)::bigint as nodes
from series
join common using (version)
group by ts, shown_as
order by version_key(shown_as), shown_as, ts
