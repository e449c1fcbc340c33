-- The rows of fault_sightings after the end of booting, each with the times at which it began and ended.
--
--     before_at    the snapshot before the one that showed it
--     sure_until   the last time at which it is known to have held
--     ended_by     as in node_faults
create macro fault_signals(start) as table
with sighted as materialized (
    from fault_sightings(start)
),

node_versions as (
    select
        cluster, node_uid, created_at, ready, valid_from, valid_to,
        valid_to < lead(valid_from, 1, 'infinity') over (partition by cluster, node_uid order by valid_from) as is_last
    from whole_history('nodes_history', 'sighted')
),

boots as (
    select
        cluster, node_uid,
        min(valid_from) as first_seen_at,
        coalesce(list(valid_to) filter (is_last), []) as left_at,
        boot_ends_at(arg_min_null(created_at, valid_from), min(valid_from) filter (ready)) as booted_at
    from node_versions
    group by cluster, node_uid
),

intervals as materialized (
    select cluster, taken_at, next_at
    from snapshot_steps_between((select least(min(valid_from), now()) from sighted), timestamptz '9999-01-01 00:00:00Z')
    where status = 'ok'
),

timed as (
    select
        s.*,
        opening.taken_at as before_at,
        transition_between(transition_at, opening.taken_at, s.valid_from) as own_start,
        transition_between(next_transition_at, closing.taken_at, valid_to) as own_end,
        coalesce(gpu_boot_ends_at, booted_at) as counts_from,
        case
            when not list_contains(left_at, valid_to) or valid_to is null then null
            when b.cause is null then 'removed'
            else 'record_ended'
        end as left_by,
        case
            when not was_seen then coalesce(own_start, s.valid_from)
            when then_what = 'again' then midway(closing.taken_at, coalesce(own_end, valid_to))
            when then_what is not null then coalesce(own_end, valid_to)
            when left_by = 'removed' then midway(closing.taken_at, valid_to)
            when left_by = 'record_ended' then closing.taken_at
        end as timed_end,
        coalesce(timed_end, valid_to) as ends_at,
        case
            when valid_to is null then confirmed_at
            when not was_seen or then_what = 'same' or (then_what = 'well' and own_end is not null) then ends_at
            else coalesce(closing.taken_at, s.valid_from)
        end as sure_until,
        own_start is not null or s.valid_from > first_seen_at or counts_from >= s.valid_from as is_start_known
    from sighted as s
    join boots using (cluster, node_uid)
    left join cluster_cadence using (cluster)
    left join intervals as opening on opening.cluster = s.cluster and opening.next_at = s.valid_from
    left join intervals as closing on closing.cluster = s.cluster and closing.next_at = s.valid_to
    left join cluster_breaks as b on b.cluster = s.cluster and b.taken_at = s.valid_to
)

select
    cluster, node_uid, type, class, reason, evidence, was_seen, before_at, transition_at, is_start_known, sure_until, ends_at,
    valid_from as shown_at,
    greatest(coalesce(own_start, valid_from), case when was_seen then counts_from end) as begins_at,
    case when valid_to is not null then coalesce(left_by, 'recovered') end as ended_by
from timed
where not was_seen or valid_from >= counts_from and coalesce(own_start >= counts_from, true) or sure_until > counts_from
