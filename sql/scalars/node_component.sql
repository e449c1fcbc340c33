-- Of a node's five versions, that of the component kubelet, kernel, runtime, os or node_image. NULL if it is empty.
create macro node_component(component_name, of_kubelet, of_kernel, of_runtime, of_os, of_image) as nullif(
    case component_name
        when 'kubelet' then of_kubelet
        when 'kernel' then of_kernel
        when 'runtime' then of_runtime
        when 'os' then of_os
        when 'node_image' then of_image
    end,
    ''
)
