-- How often do nodes fail, for how long, and which machines keep failing?
--
-- range: 30d
-- by: cluster
-- has: day node_name pool zone instance_type capacity_type
-- groups: machine
-- day: day
-- note: Planned work is counted apart. Several faults between two snapshots count as one, and one that no snapshot saw adds no down_hours.
with spans as materialized (
    select *, hash($by machine_key) as whole
    from $observed_hours
    left join (select cluster, node_uid, machine, machine_key from node_machines where $is_by_own) using (cluster, node_uid)
),

overlaps_of_faults as materialized (
    select
        whole, cluster, node_uid, started_at, ended_at, ended_by, planned, was_seen, is_start_known, observed_before_at, observed,
        counted_from, surely_until, possibly_until,
        -- The hours of a node that was removed already end midway.
        case when ended_by is distinct from 'removed' then ended_at end as down_until
    from spans
    join node_faults_within($start, $stop) using (cluster, node_uid)
    where started_at <= possibly_until and coalesce(ended_at >= counted_from, true)
),

begun as materialized (
    from overlaps_of_faults
    where counted_from <= started_at
    qualify row_number() over (partition by cluster, node_uid, started_at order by counted_from desc, possibly_until desc) = 1
),

-- Kaplan and Meier's estimate: a fault that has not been seen to recover is known only to last at least so long.
-- The unseen faults are the short ones, so they count too, each for as long as it can have lasted.
lengths as (
    select
        whole,
        hours_between(case when was_seen then started_at else observed_before_at end, greatest(least(ended_at, last_ok_at, $stop), started_at))
            as lasted,
        count(*) as ending,
        count(*) filter (ended_by = 'recovered' and ended_at <= $stop) as recovering
    from begun
    join cluster_cadence using (cluster)
    where planned is null and is_start_known and is_within_any(started_at, observed)
    group by all
),

recoveries as (
    select whole, min(lasted) filter (still_down <= 0.5 + 1e-9) as median_hours, min(lasted) filter (still_down <= 0.1 + 1e-9) as p90_hours
    from (
        select *, product(1 - recovering / at_risk) over (partition by whole order by lasted) as still_down
        from (select *, sum(ending) over (partition by whole order by lasted desc) as at_risk from lengths)
    )
    group by whole
),

counts as (
    select
        whole,
        count(*) filter (planned is null) as failed,
        count(*) filter (planned is null and is_within_any(started_at, observed)) as rated,
        count(*) filter (planned is null and not was_seen) as unseen,
        count(*) filter (planned is null and (ended_at is null or ended_at > $stop)) as unended,
        count(planned) as expected
    from begun
    group by whole
),

downtime as (
    select
        whole,
        sum(down) filter (planned is null) as failed_hours,
        sum(down) filter (planned is not null) as expected_hours,
        sum(hours_observed(counted_from, surely_until, possibly_until, observed, started_at, down_until)) filter (planned is null) as rated_hours
    from (select *, node_hours(counted_from, surely_until, possibly_until, since := started_at, until := down_until) as down from overlaps_of_faults)
    group by whole
),

totals as (
    select $by whole,
        sum(hours_observed(counted_from, surely_until, possibly_until, observed, null, null)) as observed_hours,
        nullif(observed_hours, 0) / 24000 as thousands,
        -- Where no time was observed, finding nothing is not a count of 0.
        case when observed_hours > 0 then 0 end as if_none,
        bool_or(is_stale) as is_stale
    from spans
    group by all
)

select $by
    round(observed_hours / 24, 2) as node_days,
    coalesce(nullif(failed, 0), if_none) as faults,
    round(coalesce(rated, 0) / thousands, 2) as faults_per_1000_node_days,
    round(poisson_bounds(coalesce(rated, 0))[1] / thousands, 2) as rate_low,
    round(poisson_bounds(coalesce(rated, 0))[2] / thousands, 2) as rate_high,
    round(coalesce(nullif(failed_hours, 0), if_none), 2) as down_hours,
    round(1 - coalesce(rated_hours, 0) / nullif(observed_hours, 0), 6) as availability,
    round(median_hours, 2) as median_hours_to_recover,
    round(p90_hours, 2) as p90_hours_to_recover,
    coalesce(nullif(unended, 0), if_none) as open_faults,
    coalesce(nullif(unseen, 0), if_none) as unseen_faults,
    coalesce(nullif(expected, 0), if_none) as planned,
    round(coalesce(nullif(expected_hours, 0), if_none), 2) as planned_hours,
    is_stale
from totals
left join counts using (whole)
left join downtime using (whole)
left join recoveries using (whole)
order by case when $is_by_own then [coalesce(failed, 0), coalesce(failed_hours, 0)] end desc, $order whole
