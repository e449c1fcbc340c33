-- One row per chosen node and period in which it had the chosen tags and labels: cluster, node_uid, is_stale, and the
-- tags and attributes to group by. A row at time t belongs to the period with scope_from <= t and t < scope_to. A node's
-- first period has no start, and its last no end, so a report of one time has one period for each node.
with changes as (
    select cluster, node_uid, valid_from, attributes, is_wanted
    from (select *, $attributes from bridged('nodes_history', $earliest, timestamptz '9999-12-31 00:00:00Z'))
    window in_turn as (partition by cluster, node_uid order by valid_from)
    qualify valid_from <= $latest and (attributes, is_wanted) is distinct from lag((attributes, is_wanted)) over in_turn
        or row_number() over in_turn = 1
),

held as (
    select
        *,
        case when row_number() over in_turn = 1 or valid_from <= $earliest then '-infinity' else valid_from end as held_from,
        coalesce(lead(valid_from) over in_turn, 'infinity') as held_to
    from changes
    window in_turn as (partition by cluster, node_uid order by valid_from)
    qualify is_wanted and held_to > $earliest
)

select periods.* exclude (scope_from, scope_to), node_uid, $unpacked
    greatest(periods.scope_from, held_from) as scope_from,
    least(periods.scope_to, held_to) as scope_to
from held
join $scope_periods as periods using (cluster)
where held_from < periods.scope_to and periods.scope_from < held_to
