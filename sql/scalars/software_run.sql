-- A node's kubelet, runtime and kernel as advisories are compared with them: a list of {component, version, platform}.
-- A kernel's platform is the node's os_image, and that of the others is linux or windows.
create macro software_run(of_kubelet, of_runtime, of_kernel, of_os, system_name) as [
    {
        component: part[1],
        version: coalesce(nullif(part[2], ''), 'unknown'),
        platform: coalesce(
            nullif(case when part[1] = 'kernel' then of_os else lower(system_name) end, ''),
            case when of_os ilike '%windows%' then 'windows' when lower(of_os) not in ('', 'unknown') then 'linux' end,
            'unknown'
        )
    }
    for part in [['kubelet', of_kubelet], ['runtime', of_runtime], ['kernel', of_kernel]]
]
