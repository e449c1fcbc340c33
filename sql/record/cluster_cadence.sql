-- One row per cluster that has been observed: since when, and how long a silence makes it stale.
--
-- first_ok_at: The cluster's first observation.
-- last_ok_at: The cluster's last observation, less any that is dated in the future.
-- server_version: The API server's version, from the latest of the last 21 observations that has one.
-- stale_after: The setting, else three times the median of the last 20 intervals (45 minutes at least under watch), else a day if there are under 3.
-- stale_at: When the cluster turns stale unless it is observed again. 1970 if all its observations are in the future.
-- confirmed_at: The last time at which its latest state is known to have held: last_ok_at, or later while a watch sees no change. The DuckDB file has last_ok_at.
create view cluster_cadence as
with seen as (
    select
        cluster,
        min(taken_at) as first_ok_at,
        max(true_at) as last_ok_at,
        arg_max(source, true_at) as last_source,
        max(epoch_us(true_at), 21) as recent,
        arg_max(server_version, true_at) as server_version,
        max(true_at) filter (server_version is not null) as version_at
    from (select *, case when taken_at <= latest_true_time() then taken_at end as true_at from landmark_observations())
    group by cluster
),

paced as (
    select
        *,
        silence_limit(list_median([recent[i] - recent[i + 1] for i in range(1, len(recent))]), len(recent) - 1, last_source)
            as stale_after
    from seen
)

select
    cluster,
    first_ok_at,
    last_ok_at,
    case when epoch_us(version_at) >= recent[-1] then server_version end as server_version,
    stale_after,
    coalesce(last_ok_at + stale_after, to_timestamp(0)) as stale_at,
    greatest(
        last_ok_at,
        (select max(w.confirmed_at) from watch_confirmations() as w where w.cluster = paced.cluster and w.taken_at <= last_ok_at)
    ) as confirmed_at
from paced
