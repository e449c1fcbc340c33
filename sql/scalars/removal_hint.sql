-- Why a node with this taint key may be about to go: interruption, shutdown, repair, disruption, scale-down, or NULL.
create macro removal_hint(taint_key) as
case
    when taint_key in ('aws-node-termination-handler/spot-itn', 'cloud.google.com/impending-node-termination')
        then 'interruption'
    when taint_key = 'node.cloudprovider.kubernetes.io/shutdown' then 'shutdown'
    when taint_key = 'remediator.kubernetes.azure.com/unschedulable' then 'repair'
    when taint_key in ('karpenter.sh/disrupted', 'karpenter.sh/disruption') then 'disruption'
    when taint_key = 'ToBeDeletedByClusterAutoscaler' then 'scale-down'
end
