-- One row: what a backfill of $cluster needs to know of the warehouse. Times are in seconds since 1970.
with taken as (
    select epoch(taken_at) as moment, backfill_step(source) is null as is_real
    from snapshots
    where cluster = $cluster and kind = 'Node' and status <> 'failed'
),

-- The real spellings of the names that the metrics have with underscores.
spellings as (
    select cluster, node_uid, key as name from labels
    union all select cluster, node_uid, key from annotations
    union all select cluster, node_uid, name from resources
)

select
    (select list(moment order by moment) from taken where is_real) as real_times,
    (select list(moment) from taken where not is_real) as backfilled_times,
    (select epoch(stale_after) from cluster_cadence where cluster = $cluster) as stale_after_seconds,
    (select list(distinct name order by name) from spellings where not regexp_full_match(name, '[a-z0-9_]*')) as names
