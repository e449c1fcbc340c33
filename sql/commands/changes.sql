-- One row per version that some commits changed: as it is now, or only its key if it is gone.
--
-- `loaded` has the snapshots of the commits in which versions only began and ended, and `logged` has the keys that
-- the others changed.
with versions as not materialized ({versions}),

instants as (
    select cluster, {kind} taken_at, max(commit) as commit from ({loaded}) where commit > {since} group by all
),

corrected as (
    select {key}, max(commit) as commit from ({logged}) where commit > {since} group by all
),

upserts as (
    select 'upsert' as change, greatest(began.commit, ended.commit, corrected.commit) as commit, versions.*
    from versions
    left join instants as began on {is_began}
    left join instants as ended on {is_ended}
    left join corrected on {is_corrected}
    where coalesce(began.commit, ended.commit, corrected.commit) is not null
),

deletes as (
    select 'delete' as change, corrected.* from corrected anti join versions on {is_corrected}
)

select * from (from upserts union all by name from deletes)
order by commit, change
