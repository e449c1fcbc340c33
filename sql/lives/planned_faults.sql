-- For a table of faults that is given by its name, those that were planned: cluster, node_uid, started_at and planned.
--
-- The sign must be older than the fault, since people and operators also cordon and remove a node because it failed.
create macro planned_faults(faults_table) as table
with troubled as materialized (
    from query_table(faults_table)
),

own_versions as materialized (
    select cluster, node_uid, unschedulable, deletion_requested_at, valid_from, valid_to
    from whole_history('nodes_history', 'troubled')
),

marks as (
    select cluster, node_uid, 'cordoned' as planned, valid_from, valid_to, null::timestamptz as marked_at
    from own_versions where unschedulable
    union all
    select cluster, node_uid, 'removal', valid_from, valid_to, deletion_requested_at
    from own_versions where deletion_requested_at is not null
    union all
    select
        cluster, node_uid,
        case
            when key = 'node.kubernetes.io/unschedulable' then 'cordoned'
            when removal_hint(key) = 'shutdown' then 'switched_off'
            when removal_hint(key) <> 'repair' or key in (select name from departure_rules where evidence_kind = 'taint') then 'removal'
        end as planned,
        valid_from, valid_to,
        coalesce(added_at, case when removal_hint(key) = 'scale-down' then try(to_timestamp(value::bigint)) end)
    from whole_history('taints_history', 'troubled')
    where planned is not null
),

marked as (
    select cluster, node_uid, started_at, planned
    from troubled
    join marks using (cluster, node_uid)
    where coalesce(valid_to >= observed_at, true)
        and valid_from <= case when planned = 'switched_off' then least(ended_at, 'infinity') else observed_at end
        or valid_from = observed_at
    group by cluster, node_uid, started_at, planned, observed_at, changed_at, class
    having case
        -- The cloud's controller can only mark a machine as off once it has fallen silent.
        when planned = 'switched_off' then
            min(coalesce(marked_at, case when valid_from > observed_at then valid_from else changed_at end)) <= changed_at + to_minutes(15)
        -- A mark with no time, in the same snapshot as a detector's finding, is taken for the answer to that.
        else min(valid_from) < observed_at or coalesce(min(marked_at) < changed_at, class = 'not_ready')
    end
),

notices as (
    select cluster, node_name, reason, message, seen_at, unnest([first_at, last_at]) as happened_at
    from kube_events_history
    semi join troubled using (cluster, node_name)
    where object_kind = 'Node' and seen_at >= (select min(started_at) - to_hours(2) from troubled)
),

announced as (
    select cluster, node_uid, started_at, case when reason = 'NodeNotSchedulable' then 'cordoned' else 'removal' end as planned
    from troubled
    join notices using (cluster, node_name)
    where happened_at between greatest(changed_at - to_hours(1), created_at) and changed_at and seen_at <= started_at + to_hours(2)
        and case
            when reason = 'NodeNotSchedulable' then not was_seen and happened_at >= before_at
            else ended_by is distinct from 'recovered' and exists (
                from departure_rules as r
                where evidence_kind = 'event' and r.name = reason and cause not in ('unhealthy', 'repaired', 'instance_gone')
                    and meets_patterns(message, matching, not_matching)
            )
        end
    union all
    select cluster, node_uid, started_at, 'removal'
    from troubled
    where ended_by = 'removed' and contains(evidence, 'node is shutting down')
),

-- Work is over when the cordon is lifted. What is still bad once the node has had time to boot is a real fault.
outlasted as (
    select cluster, node_uid, started_at, 'cordoned' as planned
    from troubled
    join own_versions using (cluster, node_uid)
    where not unschedulable and valid_from >= observed_at and sure_until > boot_ends_at(valid_from, null)
)

select cluster, node_uid, started_at, arg_min(planned, list_position(['removal', 'switched_off', 'cordoned'], planned)) as planned
from (from marked union all from announced)
anti join outlasted using (cluster, node_uid, started_at, planned)
group by cluster, node_uid, started_at
