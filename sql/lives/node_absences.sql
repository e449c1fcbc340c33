-- One row per time that a node was missing from left_at and was back at back_at, if that touches start to stop.
--
-- is_bridged says that it never left: it has a real or backfilled uid, and its cluster's record went on meanwhile.
create macro node_absences(start, stop) as table
with absent as (
    select cluster, node_uid
    from nodes_history
    semi join (from nodes_history where valid_from >= start and (valid_from <= stop or coalesce(created_at <= stop, true))) using (cluster, node_uid)
    group by cluster, node_uid
    having sum(epoch_us(valid_to) - epoch_us(valid_from)) + epoch_us(min(valid_from))
        < epoch_us(greatest(max(valid_from), max(valid_to)))
),

absences as (
    select cluster, node_uid, node_name, valid_to as left_at, lead(valid_from) over in_turn as back_at
    from nodes_history
    semi join absent using (cluster, node_uid)
    window in_turn as (partition by cluster, node_uid order by valid_from)
    qualify left_at < back_at and back_at >= start and left_at <= stop
)

select
    a.cluster, node_uid, left_at, back_at,
    node_uid is distinct from node_name and count(b.taken_at) = 0 as is_bridged
from absences as a
left join cluster_breaks as b on b.cluster = a.cluster and b.taken_at between left_at and back_at and b.cause <> 'first'
group by a.cluster, node_uid, node_name, left_at, back_at
