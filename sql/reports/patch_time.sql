-- How many days after an advisory was published were its nodes fixed or gone?
--
-- range: all
-- needs: advisories
-- day: utc_day(published_at)
-- note: The range chooses advisories by their publication. Every node that was exposed after it counts, also an uncertain one, but one that was replaced by another exposed node is left out of the half, the 95% and the share. A figure is empty until it is reached. Where was_observed is false, a record began after the publication, so the nodes that were fixed before then are missing.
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

-- A node that went was replaced if its pool later had as many exposed nodes again.
marked as (
    select * exclude (node_pool, gone_at, has_gone, moment, change, exposed_after),
        has_gone and max(exposed_after) over (in_turn rows between current row and unbounded following) > exposed_after as is_replaced
    from (
        select *, sum(change) over (in_order rows unbounded preceding) as exposed_after
        from (
            select *, cleared_at = gone_at as has_gone, unnest([since, cleared_at]) as moment, unnest([1, -1]) as change
            from exposed
            join (
                select cluster, node_uid, arg_max(pool, valid_from) as node_pool, max(coalesce(valid_to, 'infinity')) as gone_at
                from nodes_history
                group by all
            ) using (cluster, node_uid)
        )
        window in_order as (partition by batch, cluster, node_pool order by moment, change, has_gone, node_uid)
    )
    window in_turn as (partition by batch, cluster, node_pool order by moment, change, has_gone, node_uid)
    qualify change = -1
),

scoped as materialized (
    from marked $join_scope join (select cluster, first_ok_at, last_ok_at from clusters) using (cluster)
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
    -- If every node of a group was replaced, then it was in another group, and this one was cleared when the last went.
    round(nullif(coalesce((quantile_disc(days, [0.5, 0.95]) filter (not is_replaced))[1], max(days)), 'infinity'), 2) as days_to_half,
    round(nullif(coalesce((quantile_disc(days, [0.5, 0.95]) filter (not is_replaced))[2], max(days)), 'infinity'), 2) as days_to_95,
    round(nullif(max(days), 'infinity'), 2) as days_to_all,
    deadline_days,
    -- A node that was last seen exposed before the deadline may still meet it.
    case when not bool_or(is_open and hours_between(published_at, last_ok_at) / 24 < deadline_days)
        then round(coalesce(avg((days <= deadline_days)::int) filter (not is_replaced), min((days <= deadline_days)::int)), 4)
    end as share_within_deadline,
    count(*) filter (is_replaced) as replaced_nodes,
    count(*) filter (not is_certain) as uncertain_nodes,
    max(first_ok_at) <= published_at as was_observed,
    bool_or(is_stale) as is_stale
from timed
group by $by advisory, severity, published_at, deadline_days
order by $order severity_rank(severity) desc, published_at nulls last, advisory
