-- What an Event with this reason says of a node's life: starting (a kubelet runs), joined (the Node exists), removed
-- (the Node was deleted), or NULL.
create macro life_stage(reason) as
case
    when reason in (
        'Starting', 'InvalidDiskCapacity', 'NodeAllocatableEnforced', 'NodeHasSufficientMemory', 'NodeHasNoDiskPressure',
        'NodeHasSufficientPID'
    ) then 'starting'
    when reason in ('RegisteredNode', 'NodeReady') then 'joined'
    when reason in ('RemovingNode', 'DeletingNode') then 'removed'
end
