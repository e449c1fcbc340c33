-- One row per pod or ResourceClaim that held GPUs from start to stop, with whose it was, and `requested` and `cards` as
-- in gpu_demand. A claim's namespace is known, and its pod is not.
create macro gpu_holders(start, stop) as table
with claims as (
    select distinct cluster, node_name, uid, held_card, coalesce(namespace, 'unknown') as namespace, since as valid_from, until as valid_to
    from claimed_cards(start, stop)
    left join (select distinct cluster, uid, namespace from resource_claims_history) using (cluster, uid)
)

select cluster, node_name, valid_from, valid_to, namespace, workload_kind, workload, pod_labels, namespace_labels, requested, cards
from gpu_pods(start, stop)
union all
select cluster, node_name, valid_from, valid_to, namespace, 'unknown', 'unknown', null, namespace_labels, 0, 1
from labelled('claims', start, stop)
