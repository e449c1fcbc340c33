-- How often are spot nodes taken back, and how soon?
--
-- range: 30d
-- by: instance_type zone
-- needs: Event
-- has: day node_name pool zone instance_type capacity_type
-- day: day
-- note: Only proven interruptions are counted. The unexplained spot nodes may have been interrupted too.
with spot as materialized (
    from $node_hours
    where capacity_type = 'spot' and not is_virtual
),

collected as materialized (
    from event_coverage where started_at <= $stop and ended_at >= $start
),

parts as (
    select $by is_stale, hours
    from spot
    union all by name
    -- The rate is over the time in which Events were collected, or the time before would thin it out.
    select $by is_stale, node_hours(counted_from, surely_until, possibly_until, since := started_at, until := ended_at) as covered_hours
    from spot
    join collected using (cluster)
    where started_at < possibly_until and counted_from < ended_at
    union all by name
    select $by is_stale, is_from_events,
        exists (from collected as c where c.cluster = d.cluster and evidence_at between started_at and ended_at) as is_rated,
        cause = 'interrupted' as is_interrupted,
        cause in ('unknown', 'instance_gone', 'drained', 'group_terminated') as is_unexplained,
        case when is_from_events then lifetime_hours end as hours,
        case when is_interrupted then hours_between(created_at, evidence_at) end as hours_to_interruption
    from $departures as d
    where capacity_type = 'spot' or (cause = 'interrupted' and capacity_type <> 'reserved')
),

totals as (
    select $by
        sum(hours) as all_hours,
        nullif(sum(covered_hours), 0) + coalesce(sum(hours) filter (is_from_events), 0) as rated_hours,
        count(*) filter (is_interrupted) as proven,
        count(*) filter (is_interrupted and is_rated) as rated,
        count(*) filter (is_interrupted and is_from_events) as from_events,
        count(*) filter (is_unexplained) as unexplained,
        round(median(hours_to_interruption), 1) as median_hours_to_interruption,
        bool_or(is_stale) as is_stale
    from parts
    group by all
    having count(*) > 0
)

select $by
    round(all_hours, 1) as node_hours,
    -- Finding none is a count of 0 only if Events were there to tell, and every node that went has a cause.
    case when proven > 0 or (rated_hours is not null and unexplained = 0) then proven end as interruptions,
    case when from_events > 0 or rated_hours is not null then from_events end as from_events,
    unexplained,
    case when rated > 0 or unexplained = 0 then round(rated / rated_hours, 6) end as per_node_hour,
    median_hours_to_interruption,
    is_stale
from totals
order by all
