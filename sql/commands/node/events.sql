-- A node's events in order, with the Kubernetes Events about it, the changes in the custom objects that name it, the
-- flaps that no snapshot saw and the gaps in which nothing could be seen.
with story as (
    select observed_at, event, field, old_value, new_value
    from node_events_between($start, $stop, only_uid := $uid)
    where cluster = $cluster
    union all
    select last_at, 'reported', reason, null, event_text(message, count)
    from kube_events_by_node('0001-01-02', '9999-01-01', only_names := names_of_node($cluster, $uid))
    where cluster = $cluster and node_uid = $uid
    union all
    from node_object_events($cluster, $name, utc($start), utc($stop))
    union all
    select started_at, 'flapped', type, null, 'changed back at ' || api_time(transition_at)
    from condition_episodes_between($start, $stop, only_uid := $uid)
    where cluster = $cluster and is_flap
    union all
    select started_at, 'not_observed', state, null, 'until ' || api_time(ended_at)
    from coverage
    where cluster = $cluster and is_gap and not ongoing and started_at >= utc($start) and started_at < utc($stop)
)

from story
order by observed_at, event = 'not_observed', event <> 'reported', event, field, new_value, old_value
