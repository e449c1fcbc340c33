-- One row per node and thing that went wrong with it from start to stop: an unplanned fault, or a bad condition that is
-- no signal of one, such as pressure. The rows of an incident share its cluster, type, was_seen and first_observed_at.
create macro node_incidents(start, stop) as table
with other_conditions as materialized (
    from condition_episodes_within(start, stop)
    -- A detector that starts again moves the times of all its conditions.
    qualify fault_class(type) is null and (was_seen or count(*) filter (not was_seen) over (partition by cluster, node_uid, started_at) = 1)
),

arrivals as (
    select cluster, node_uid, min(valid_from) as first_seen_at, boot_ends_at(arg_min_null(created_at, valid_from), null) as booted_at
    from nodes_history
    semi join other_conditions using (cluster, node_uid)
    group by cluster, node_uid
),

troubles_of_nodes as (
    select
        cluster, node_uid, node_name, case when 'Ready' in signals and type <> 'GPUs' then 'Ready' else type end as type, class,
        started_at, ended_at, ongoing, hours, was_seen, reasons, observed_at
    from node_faults_within(start, stop)
    where planned is null
    union all
    select cluster, node_uid, node_name, type, null, started_at, ended_at, ongoing, hours, was_seen, reasons, started_at
    from other_conditions
    join arrivals using (cluster, node_uid)
    left join cluster_cadence using (cluster)
    -- A new node has no network yet, and its detectors have not reported.
    where started_at > first_seen_at or type like '%Pressure' or case when ongoing then confirmed_at else started_at end >= booted_at
)

-- A watch records nodes that fail together over several snapshots, some seconds apart. A node that fails again
-- in that time begins another incident.
select
    * exclude (is_new),
    max(observed_at) filter (is_new) over (partition by cluster, type, was_seen order by observed_at) as first_observed_at
from (
    select *, coalesce(observed_at > lag(observed_at) over in_turn + to_seconds(15), true)
        or observed_at <= lag(observed_at) over of_node + to_seconds(15) as is_new
    from troubles_of_nodes
    window in_turn as (partition by cluster, type, was_seen order by observed_at),
        of_node as (partition by cluster, type, was_seen, node_uid order by observed_at)
)
