-- One row per cluster and version of a kubelet, runtime or kernel in the latest known state: whether any imported
-- advisory is about that software. Where none is, having no match says nothing.
--
-- component: kubelet, runtime or kernel.
-- software: The version as reported, and for a kernel its operating system.
-- nodes: The nodes that run it.
-- is_covered: True if an imported record has a range for the same product.
-- imported_at: When a source with such records was last imported.
create view advisory_coverage as
with running as (
    select cluster, unnest(software_run(kubelet_version, container_runtime_version, kernel_version, os_image, operating_system), recursive := true)
    from nodes
)

select cluster, component, software, count(*) as nodes, is_covered, imported_at
from with_coverage('running')
group by all
