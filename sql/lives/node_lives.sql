-- One row per node that was there at some time from start to stop: the columns of node_lifetimes that say when it came and went.
create macro node_lives(start, stop) as table
with lives as (
    select
        cluster,
        node_uid,
        min(valid_from) as first_seen_at,
        max(valid_from) as last_version_at,
        arg_min_null(created_at, valid_from) as first_created_at,
        arg_max_null(valid_to, valid_from) as gone_at,
        nullif(list_unique(list(nullif(boot_id, ''))), 0) - 1 as reboots,
        known_sum(max(gpu_count), count(*) - count(gpu_count)) as most_gpus,
        coalesce(sum(epoch_us(valid_to) - epoch_us(valid_from)), 0)
            < epoch_us(coalesce(gone_at, last_version_at)) - epoch_us(first_seen_at) as was_absent
    from nodes_history
    -- One that is missing for all of that time, and returns later, is found by its created_at.
    semi join (
        from nodes_history where (valid_to is null or valid_to >= start) and (valid_from <= stop or coalesce(created_at <= stop, true))
    ) using (cluster, node_uid)
    group by cluster, node_uid
),

breaks as (
    select
        cluster,
        coalesce(list(taken_at) filter (cause in ('first', 'resumed')), []) as resumed,
        coalesce(list(taken_at) filter (cause = 'rebuilt'), []) as rebuilt,
        coalesce(list(taken_at) filter (cause = 'retired'), []) as retired,
        -- Pruning can leave rows that start before the first observation left.
        min(taken_at) as record_starts_at
    from cluster_breaks
    group by cluster
)

select
    l.*,
    coalesce(s.taken_at, last_version_at) as last_seen_at,
    greatest(least(first_created_at, first_seen_at), record_starts_at, list_max([t for t in resumed if t <= first_seen_at]))
        as started_at,
    first_seen_at <= record_starts_at or list_contains(resumed || rebuilt, first_seen_at) as preexisting,
    case
        when list_contains(retired, gone_at) then 'retired'
        when list_contains(rebuilt, gone_at) then 'rebuilt'
        when gone_at is not null then 'removed'
    end as ended_by
from lives as l
left join breaks as b on b.cluster = l.cluster
left join snapshot_steps_between(start, timestamptz '9999-01-01 00:00:00Z') as s
    on s.cluster = l.cluster and s.next_at is not distinct from l.gone_at
