-- What snapshots showed of the signals of faults: one row per version of a bad condition, period of unusable GPUs, and
-- trace of a signal that came and went unseen. It has every signal that touches `start` or later, and the earlier ones
-- that lead up to those without a break. fault_signals gives them their times.
--
--     transition_at       the condition's own time, if its status has just changed
--     next_transition_at  the same for what followed it
--     then_what           what followed it: same (it went on), again (it ended and began anew), well, or NULL
create macro fault_sightings(start) as table
with unsteady as materialized (
    select distinct cluster, node_uid
    from (
        select cluster, node_uid
        from bridged('conditions_history', start, timestamptz '9999-01-01 00:00:00Z')
        where fault_class(type) is not null
        group by cluster, node_uid, type
        having bool_or(is_fault(type, status)) or min(last_transition_at) < max(last_transition_at)
    )
),

gpus as materialized (
    from gpu_states(start)
    where is_shown
    qualify bool_or(status in ('none_advertised', 'not_allocatable') and coalesce(valid_to >= start, true))
        over (partition by cluster, node_uid) or (cluster, node_uid) in (from unsteady)
),

suspected as materialized (
    from unsteady union select cluster, node_uid from gpus
),

-- Of a condition that a node repeats, the one that changed last counts.
states as materialized (
    select
        cluster, node_uid, type, status, reason, message, last_transition_at, valid_from, valid_to,
        is_fault(type, status) as is_bad
    from whole_history('conditions_history', 'suspected')
    qualify row_number() over (partition by cluster, node_uid, type, valid_from order by last_transition_at desc nulls last, status, reason, message) = 1
),

changes as materialized (
    select
        *,
        coalesce(lag(valid_to) over in_turn = valid_from, false) as follows,
        follows and status is not distinct from lag(status) over in_turn as is_same,
        coalesce(is_same and last_transition_at > lag(last_transition_at) over in_turn, false) as has_flapped,
        case when has_flapped or not is_same then last_transition_at end as transition_at
    from states
    window in_turn as (partition by cluster, node_uid, type order by valid_from)
),

seen as (
    select
        cluster, node_uid, type, fault_class(type) as class, reason, valid_from, valid_to, transition_at,
        concat_ws(': ', type || ' is ' || coalesce(status, 'absent'), reason, message) as evidence,
        lead(transition_at) over in_turn as next_transition_at,
        case
            when not coalesce(lead(follows) over in_turn, false) then null
            when lead(is_bad) over in_turn is not true then 'well'
            when lead(has_flapped) over in_turn then 'again'
            else 'same'
        end as then_what,
        true as was_seen
    from changes
    where class is not null
    window in_turn as (partition by cluster, node_uid, type order by valid_from)
    qualify is_bad
),

-- A detector that starts again, as after a reboot, resets the times of all its conditions, and that is no fault.
unseen as (
    select
        cluster, node_uid, type, fault_class(type) as class, valid_from, valid_from as valid_to, transition_at,
        type || ' went bad and recovered between two snapshots' as evidence,
        false as was_seen
    from changes as c
    where has_flapped and not is_bad and class is not null and (
        type = 'Ready' or not exists (
            from changes as other
            where other.cluster = c.cluster and other.node_uid = c.node_uid and other.valid_from = c.valid_from and other.type <> c.type
                and case
                    when other.type = 'Ready' then other.transition_at is not null
                    else other.has_flapped and abs(epoch(other.transition_at) - epoch(c.transition_at)) <= 5
                end
        )
    )
),

-- GPUs have no time of their own. Those that are missing after a reboot went with it.
unusable as (
    select
        g.cluster, g.node_uid, 'GPUs' as type, 'gpu' as class, g.status as reason, g.valid_from, g.valid_to,
        case when r.follows then r.transition_at end as transition_at,
        'GPUs: ' || gpu_counts_text(physical, advertised, allocatable) as evidence,
        case
            when lead(g.valid_from) over in_turn is distinct from g.valid_to then null
            when lead(g.status) over in_turn in ('ok', 'dra') then 'well'
            else 'same'
        end as then_what,
        true as was_seen,
        boot_ends_at as gpu_boot_ends_at
    from gpus as g
    left join (from changes where type = 'Ready') as r on r.cluster = g.cluster and r.node_uid = g.node_uid and r.valid_from = g.valid_from
    window in_turn as (partition by g.cluster, g.node_uid order by g.valid_from)
    qualify g.status in ('none_advertised', 'not_allocatable')
),

sightings as (
    select *, valid_from > max(coalesce(valid_to, 'infinity')) over (
        partition by cluster, node_uid order by valid_from, type rows between unbounded preceding and 1 preceding
    ) as is_apart
    from (from seen union all by name from unseen union all by name from unusable)
)

select * exclude (is_apart, run)
from (select *, count(*) filter (is_apart) over (partition by cluster, node_uid order by valid_from) as run from sightings)
qualify max(coalesce(valid_to, 'infinity')) over (partition by cluster, node_uid, run) >= start
