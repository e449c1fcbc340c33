-- Which advisories are nodes exposed to, and which were they?
--
-- range: all
-- takes: at
-- needs: advisories
-- day: utc_day(since)
-- note: A node is uncertain if its match is not certain, and the reason says why. An advisory of unknown severity passes every --severity.
with scoped as (
    select * replace (greatest(since, scope_from) as since, least(until, scope_to) as until)
    from software_periods(case when $is_at then timestamptz '0001-01-02 00:00:00Z' else $start end, $stop)
    $join_scope
    where greatest(since, scope_from) < least(until, scope_to) and component = coalesce($component, component)
),

-- By day, week or month, a period has a row for each of its days, and now is the end of the group's last one.
pieces as (
    select $calendar *
    from (
        select * replace (greatest(since, midnight) as since), least(midnight + to_hours(24) - to_microseconds(1), $stop) as day_ends_at
        from (
            select *, make_timestamptz(unnest(case when $is_by_time then midnights_within(since, until, $start, $stop) else [null] end)) as midnight
            from scoped
        )
    )
    where since <= $stop and (until > $start or $is_at)
),

grouped as (
    select *, struct_pack($by whole := true) as grouped_by, until > max(day_ends_at) over (partition by $times true) as is_there
    from pieces
)

select $by advisory, found.severity, component, nodes_now, nodes_ever, uncertain_now, uncertain_ever, first_exposed_at,
    fixed_version, published_at, is_stale, reason, summary
from (select grouped_by.*, * from exposed_nodes('grouped')) as found
join advisories using (advisory)
where may_be_as_severe(found.severity, $severity)
    and (nodes_now + uncertain_now > 0 or not $is_at)
    and ($match is null or contains(lower(concat_ws(' ', ids, upstream, component, summary)), lower($match)))
order by $order severity_rank(found.severity) desc, nodes_now desc, uncertain_now desc, nodes_ever desc, advisory
