-- One row per cluster that has been observed: since when, and how long a silence makes it stale.
--
-- first_ok_at: The cluster's first observation.
-- last_ok_at: The cluster's last observation.
-- server_version: The API server's version, from the latest of the last 21 observations that has one.
-- stale_after: The setting, else three times the median of the last 20 intervals (45 minutes at least under watch), else a day if there are under 3.
-- stale_at: When the cluster turns stale unless it is observed again.
create view cluster_cadence as
with seen as (
    select
        cluster,
        min(taken_at) as first_ok_at,
        max(taken_at) as last_ok_at,
        arg_max(source, taken_at) as last_source,
        max(epoch_us(taken_at), 21) as recent,
        arg_max(server_version, taken_at) as server_version,
        max(taken_at) filter (server_version is not null) as version_at
    from observations
    group by cluster
),

paced as (
    select
        *,
        -- Whole seconds and no days, so that adding it to a time gives the same in every zone.
        to_seconds(ceil(coalesce(
            (select max(try_cast(value as double)) from settings where name = 'stale_after_seconds'),
            case when len(recent) > 3
                then greatest(
                    3 * list_median([recent[i] - recent[i + 1] for i in range(1, len(recent))]) / 1e6,
                    -- A watch writes often in a busy spell, and then by default only every 15 minutes.
                    case when last_source = 'watch' then 2700 end
                )
            end,
            86400
        ))) as stale_after
    from seen
)

select
    cluster,
    first_ok_at,
    last_ok_at,
    case when epoch_us(version_at) >= recent[-1] then server_version end as server_version,
    stale_after,
    last_ok_at + stale_after as stale_at
from paced
