-- How many days after an advisory was published were its nodes fixed or gone?
--
-- range: all
-- needs: advisories
-- day: utc_day(published_at)
-- note: The range chooses advisories by their publication. Every node that was exposed after it counts, also an uncertain one. A figure is empty until it is reached. Where was_observed is false, a record began after the publication, so the nodes that were fixed before then are missing.
with held as materialized (
    select advisory, arg_max(severity, severity_rank(severity)) as severity,
        list_sort(list({component: component, version: version, platform: platform, is_certain: reason is null})) as versions
    from software_matches
    where component = coalesce($component, component)
    group by advisory
),

chosen as materialized (
    select $calendar advisory, held.severity, published_at, hash(versions) as batch, $deadlines[held.severity] as deadline_days
    from held
    join advisories using (advisory)
    where ($is_from_the_start or published_at >= $start) and ($is_to_the_end or published_at <= $stop)
        and may_be_as_severe(held.severity, $severity)
        and ($match is null or contains(lower(concat_ws(' ', ids, upstream, components, summary)), lower($match)))
),

-- A kernel has thousands of advisories, and those that hold the same versions have the same nodes.
exposed as (
    select batch, cluster, node_uid, min(since) as since, max(until) as cleared_at, bool_or(is_certain) as is_certain
    from software_periods(timestamptz '0001-01-02 00:00:00Z', timestamptz '9999-01-01 00:00:00Z')
    join (select hash(versions) as batch, unnest(versions, recursive := true) from (select distinct versions from held))
        using (component, version, platform)
    group by all
),

scoped as materialized (
    from exposed $join_scope join (select cluster, first_ok_at, last_ok_at from clusters) using (cluster)
),

timed as (
    select *,
        cleared_at = 'infinity' as is_open,
        case when published_at is null then null when is_open then 'infinity'::double else hours_between(published_at, cleared_at) / 24 end as days
    from scoped
    join chosen using (batch)
    where coalesce(cleared_at > published_at, true)
        and scope_from <= greatest(since, published_at) and greatest(since, published_at) < scope_to
)

select $by advisory, severity, published_at, count(*) as nodes, count(*) filter (is_open) as open_nodes,
    round(nullif(quantile_disc(days, [0.5, 0.95])[1], 'infinity'), 2) as days_to_half,
    round(nullif(quantile_disc(days, [0.5, 0.95])[2], 'infinity'), 2) as days_to_95,
    round(nullif(max(days), 'infinity'), 2) as days_to_all,
    deadline_days,
    -- A node that was last seen exposed before the deadline may still meet it.
    case when not bool_or(is_open and hours_between(published_at, last_ok_at) / 24 < deadline_days)
        then round(avg((days <= deadline_days)::int), 4)
    end as share_within_deadline,
    count(*) filter (not is_certain) as uncertain_nodes,
    max(first_ok_at) <= published_at as was_observed,
    bool_or(is_stale) as is_stale
from timed
group by $by advisory, severity, published_at, deadline_days
order by $order severity_rank(severity) desc, published_at nulls last, advisory
