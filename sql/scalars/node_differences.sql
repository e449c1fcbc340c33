-- What differs between two rows of `nodes`, as a list of (event, field, old_value, new_value).
create macro node_differences(was, became) as list_concat(
    [
        {event: change[1], field: change[2], old_value: change[3], new_value: change[4]}
        for change in [
            -- A boot id that appears or vanishes is no reboot.
            [case when was.boot_id <> '' and became.boot_id <> '' then 'rebooted' end, 'boot_id', was.boot_id, became.boot_id],
            ['ready_changed', 'ready_status', was.ready_status, became.ready_status],
            [
                case when became.unschedulable then 'cordoned' else 'uncordoned' end,
                'unschedulable', was.unschedulable::varchar, became.unschedulable::varchar
            ],
            [
                'deletion_requested', 'deletion_requested_at',
                api_time(was.deletion_requested_at), api_time(became.deletion_requested_at)
            ],
            ['kubelet_changed', 'kubelet_version', was.kubelet_version, became.kubelet_version],
            ['os_changed', 'os_image', was.os_image, became.os_image],
            ['os_changed', 'kernel_version', was.kernel_version, became.kernel_version],
            ['os_changed', 'container_runtime_version', was.container_runtime_version, became.container_runtime_version]
        ]
        if change[1] is not null and change[3] is distinct from change[4]
    ],
    map_differences('label_changed', '', was.labels, became.labels),
    map_differences('resource_changed', 'capacity.', was.capacity, became.capacity),
    map_differences('resource_changed', 'allocatable.', was.allocatable, became.allocatable)
)
