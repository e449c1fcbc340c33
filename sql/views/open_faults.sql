-- The faults that hold in the latest known state. is_excused says that someone is working on the node or removing it.
create macro open_faults() as table
select *, coalesce(planned <> 'switched_off', false) as is_excused
from node_faults_within(latest_true_time(), timestamptz '9999-01-01 00:00:00Z')
where ongoing
