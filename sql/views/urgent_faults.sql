-- The faults that hold in the latest known state, less those of a node that someone is working on or removing.
create macro urgent_faults() as table
from node_faults_within(latest_true_time(), timestamptz '9999-01-01 00:00:00Z')
where ongoing and coalesce(planned = 'switched_off', true)
