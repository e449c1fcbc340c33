-- How many days after an advisory was published were its nodes fixed or gone?
--
-- range: all
-- needs: advisories
-- day: utc_day(published_at)
-- note: The range chooses advisories by their publication. Every node that was exposed after it counts, also an uncertain one. A figure is empty until it is reached. Where was_observed is false, a record began after the publication, so the nodes that were fixed before then are missing.
with chosen as materialized (
    select $calendar advisory, published_at, concat_ws(' ', ids, upstream, summary) as words
    from advisories
    where ($is_from_the_start or published_at >= $start) and ($is_to_the_end or published_at <= $stop)
),

exposed as (
    select $by advisory, published_at, cluster, node_uid,
        bool_or(is_certain) as is_certain,
        bool_or(is_stale) as is_stale,
        max(coalesce(ended_at, 'infinity')) as cleared_at
    from (from node_vulnerabilities where component = coalesce($component, component))
    join chosen using (advisory)
    $join_scope
    where coalesce(ended_at > published_at, true)
        and scope_from <= greatest(started_at, published_at) and greatest(started_at, published_at) < scope_to
        and ($match is null or contains(lower(words || ' ' || component), lower($match)))
    group by all
),

rated as materialized (
    select advisory, arg_max(severity, severity_rank(severity)) as severity from software_matches group by all
),

timed as (
    select *,
        cleared_at = 'infinity' as is_open,
        case when published_at is null then null when is_open then 'infinity'::double else hours_between(published_at, cleared_at) / 24 end as days,
        $deadlines[severity] as deadline_days
    from exposed
    join rated using (advisory)
    join (select cluster, first_ok_at, last_ok_at from clusters) using (cluster)
    where may_be_as_severe(severity, $severity)
)

select $by advisory, severity, published_at, count(*) as nodes, count(*) filter (is_open) as open_nodes,
    round(nullif(quantile_disc(days, 0.5), 'infinity'), 2) as days_to_half,
    round(nullif(quantile_disc(days, 0.95), 'infinity'), 2) as days_to_95,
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
