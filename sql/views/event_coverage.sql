-- One row per period of a cluster's record in which its Events are known. A list covers the hour before it, and an
-- exporter's log all since its oldest Event.
--
-- started_at: When the period starts.
-- ended_at: The last list of Events in it, or the last observation if that is earlier.
create view event_coverage as
with event_steps as (
    from coverage_steps where kind = 'Event'
)

select cluster, greatest(s.started_at, first_ok_at) as started_at, least(s.ended_at, last_ok_at) as ended_at
from coverage_stretches('event_steps') as s
join cluster_cadence using (cluster)
where state = 'observed' and greatest(s.started_at, first_ok_at) < least(s.ended_at, last_ok_at)
