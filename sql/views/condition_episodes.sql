-- One row per unbroken period in which a node's condition was bad, by is_fault(), flaps between snapshots
-- included. condition_episodes_between(start, stop) reads a range faster.
--
-- type: The condition, such as Ready or DiskPressure.
-- started_at: The first snapshot that showed it, or that showed the trace of an unseen one.
-- ended_at: The first snapshot that no longer showed it. NULL while it is ongoing.
-- ongoing: True if it holds in the latest known state.
-- hours: Its length, up to the cluster's last observation. NULL if no snapshot saw it.
-- transition_at: By the cluster's clock, when it started; for an unseen one, when it ended.
-- was_seen: False if it came and went between two snapshots.
-- is_flap: True if the status is that of the snapshot before and last_transition_at moved: it changed and changed back.
-- reasons: The reasons given during it, sorted.
-- message: Its last message.
create view condition_episodes as
select
    cluster, node_uid, node_name, type, started_at, ended_at, ongoing, hours, transition_at, was_seen, is_flap, reasons,
    message
from condition_episodes_between('0001-01-01', '9999-01-01')
