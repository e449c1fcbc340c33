-- One row per cluster and table that lacks rows of the time before known_from, with the cause: pruned or lost.
--
-- A lost row may have begun at any time. One that was open is missing until the next list of its kind.
create macro missing_rows() as table
with causes as materialized (
    select cluster, table_name, kind, is_root, name, value::timestamptz as until
    from settings
    join kind_tables() on key = table_name
    join (select distinct cluster, kind from ledger_landmarks() where status = 'ok') using (kind)
    where name in ('horizon', 'lost', 'lost_open')
),

reopened as (
    select cluster, kind, until, min(taken_at) as reopened_at
    from snapshots
    join (from causes where name = 'lost_open') using (cluster, kind)
    where status <> 'failed' and taken_at > until
    group by all
)

select
    cluster, kind, table_name, is_root,
    case name when 'horizon' then 'pruned' else 'lost' end as cause,
    max(case name when 'lost_open' then coalesce(reopened_at, 'infinity') else until end) as known_from
from causes
left join reopened using (cluster, kind, until)
group by all
