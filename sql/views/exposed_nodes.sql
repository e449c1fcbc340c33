-- One row per group and advisory, with its nodes counted, for a table that is given by its name. That has a row for
-- each time that a node ran some software: grouped_by, cluster, node_uid, component, version, platform, since, is_there
-- (at the time that "now" stands for) and is_stale. A node with a certain match is not among the uncertain ones.
create macro exposed_nodes(periods_table) as table
with runs as materialized (
    select grouped_by, cluster, node_uid, component, version, platform,
        min(since) as since, bool_or(is_there) as is_there, bool_or(is_stale) as is_stale
    from query_table(periods_table)
    group by all
),

-- A kernel has thousands of advisories, so the nodes that ran the same versions are counted before they are matched.
alike as materialized (
    select row_number() over () as batch, grouped_by, ran, is_stale, count(*) as counted
    from (
        select grouped_by, bool_or(is_stale) as is_stale,
            list_sort(list({component: component, version: version, platform: platform, is_there: is_there})) as ran
        from runs
        group by grouped_by, cluster, node_uid
    )
    group by grouped_by, ran, is_stale
),

counts as (
    select grouped_by, advisory,
        coalesce(sum(counted) filter (surely_now), 0)::bigint as nodes_now,
        coalesce(sum(counted) filter (surely_ever), 0)::bigint as nodes_ever,
        coalesce(sum(counted) filter (possibly_now and not surely_now), 0)::bigint as uncertain_now,
        coalesce(sum(counted) filter (not surely_ever), 0)::bigint as uncertain_ever,
        bool_or(is_stale) as is_stale
    from (
        select batch, advisory, bool_or(is_there and reason is null) as surely_now, bool_or(reason is null) as surely_ever,
            bool_or(is_there) as possibly_now
        from (select batch, unnest(ran, recursive := true) from alike)
        join software_matches using (component, version, platform)
        group by all
    )
    join alike using (batch)
    group by all
),

details as (
    select grouped_by, advisory,
        arg_max(severity, severity_rank(severity)) as severity,
        array_to_string(list_sort(list_distinct(list(component))), ', ') as component,
        min(since) as first_exposed_at,
        list_sort(list_distinct(list({place: fix_key, version: fixed_version}) filter (fixed_version is not null))) as fixes,
        nullif(array_to_string(list_sort(list_distinct(flatten(list(string_split(reason, '; '))))), '; '), '') as reason
    from (select grouped_by, component, version, platform, min(since) as since from runs group by all)
    join software_matches using (component, version, platform)
    left join (select fixed_version, version_key(fixed_version) as fix_key from (select distinct fixed_version from software_matches))
        using (fixed_version)
    group by all
)

select * exclude (fixes), array_to_string([fix.version for fix in fixes], ', ') as fixed_version
from counts
join details using (grouped_by, advisory)
