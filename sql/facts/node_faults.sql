-- One row per fault: a period in which a node that had finished booting was not Ready, had a bad condition from a
-- detector, or had GPUs that it could not offer. Signals that overlap are one fault.
--
-- grain: cluster node_uid started_at
-- inputs: Node Event ResourceSlice
-- reach: 2h
-- time: ended_at
-- begins: started_at
-- open: true as ongoing, null::double as hours, null::varchar as ended_by
-- changing: class type planned signals reasons evidence
--
-- started_at: When it began: by the condition's own time if that lies between two snapshots, else the first snapshot that showed it. For one that no snapshot saw, when it ended.
-- ended_at: When it ended, timed in the same way. If the node went, midway between the two snapshots. NULL while it is ongoing.
-- ongoing: True if it holds in the latest known state.
-- hours: Its length, up to the cluster's last observation. NULL if no snapshot saw it.
-- class: gpu, hardware, kernel, runtime or not_ready: that of its first detector, or with none, of the first signal that a snapshot saw.
-- type: The signal that gave the class: a condition, or GPUs.
-- planned: cordoned, removal or switched_off if it was expected, which keeps it out of every rate. NULL for a real failure.
-- ended_by: recovered, removed, or record_ended (with a retired or rebuilt cluster). NULL while it is ongoing.
-- observed_at: The first snapshot that showed it, or that showed the trace of an unseen one.
-- observed_before_at: The snapshot before that one. NULL if there was none.
-- was_seen: False if it came and went between two snapshots.
-- is_start_known: False if the node was already bad when it was first seen, so that the fault may be older.
-- signals: All its signals, sorted.
-- reasons: The reasons that they gave, sorted.
-- evidence: What each signal first said, in words.
with signals as (
    -- An unseen signal may have lain anywhere between its two snapshots.
    select *, case when was_seen then begins_at else least(before_at + to_microseconds(1), begins_at) end as reaches_from
    from fault_signals(start)
),

numbered as (
    select *, count(*) filter (is_apart) over (partition by cluster, node_uid order by reaches_from) as fault
    from (
        select *, reaches_from > max(coalesce(ends_at, 'infinity')) over (
            partition by cluster, node_uid order by reaches_from, type, shown_at rows between unbounded preceding and 1 preceding
        ) as is_apart
        from signals
    )
),

merged as materialized (
    select
        cluster, node_uid,
        min(begins_at) as started_at,
        nullif(max(coalesce(ends_at, 'infinity')), 'infinity') as ended_at,
        first(ended_by order by ends_at desc nulls first, ended_by desc) as ended_by,
        first(class order by detector_class(type) is null, not was_seen, reaches_from, type <> 'Ready', type) as class,
        first(type order by detector_class(type) is null, not was_seen, reaches_from, type <> 'Ready', type) as type,
        min(shown_at) as observed_at,
        first(before_at order by shown_at) as before_at,
        bool_or(was_seen) as was_seen,
        bool_and(is_start_known) as is_start_known,
        min(case when is_start_known then begins_at else least(begins_at, transition_at) end) as changed_at,
        max(sure_until) as sure_until,
        list_sort(list_distinct(list(type))) as signals,
        list_sort(list_distinct(list(reason))) as reasons,
        string_agg(evidence, '; ' order by begins_at, type) filter (is_first) as evidence
    from (select *, row_number() over (partition by cluster, node_uid, fault, type order by begins_at, shown_at) = 1 as is_first from numbered)
    group by cluster, node_uid, fault
),

-- The node as it was just before, or when it was first seen.
located as materialized (
    select
        m.*, node_name, created_at, is_virtual,
        coalesce(columns(['pool', 'zone', 'instance_type', 'capacity_type']), 'unknown')
    from merged as m
    join nodes_history as n using (cluster, node_uid)
    where valid_from <= observed_at
    qualify row_number() over (partition by cluster, node_uid, started_at order by valid_from < observed_at desc, valid_from desc) = 1
)

select
    cluster, node_uid, node_name, started_at, ended_at,
    ended_at is null as ongoing,
    case when was_seen then round(greatest(hours_between(started_at, coalesce(ended_at, last_ok_at)), 0), 6) end as hours,
    class, type, planned, ended_by, observed_at, before_at as observed_before_at, was_seen, is_start_known, signals, reasons,
    evidence, pool, zone, instance_type, capacity_type, is_virtual
from located
left join planned_faults('located') using (cluster, node_uid, started_at)
left join cluster_cadence using (cluster)
