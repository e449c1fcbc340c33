-- The software in the versions of nodes that have `arrived`, less that which is `known`.
select distinct component, version, platform
from (
    select unnest(software_run(kubelet_version, container_runtime_version, kernel_version, os_image, operating_system), recursive := true)
    from (select distinct kubelet_version, container_runtime_version, kernel_version, os_image, operating_system from arrived)
)
anti join known using (component, version, platform)
