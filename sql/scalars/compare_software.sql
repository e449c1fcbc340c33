-- compare_versions for a component: kubelet, kernel, runtime, os, node_image or image. It is also NULL for a
-- placeholder such as v0.0.0, and where a kernel's build number would decide but the bound is of another numbering.
create macro compare_software(component_name, version_text, bound_text) as [
    case
        when is_placeholder(component_name, version_text) then null
        when component_name <> 'kernel' then p.plain
        -- A node does not report the upload number that ends Ubuntu's 6.8.0-60.63.
        when p.v_numbering = p.b_numbering
            then (p.v[:len(p.b)] > p.b[:len(p.v)])::int - (p.v[:len(p.b)] < p.b[:len(p.v)])::int
        when p.v[:2] <> p.b[:2] then p.plain
        -- Before a build number, 6.8.0 stands for any 6.8.x: the distribution takes in upstream's patches and keeps the 0.
        when p.b_numbering is not null and p.b[3] in (0, p.v[3]) then null
        when p.v_numbering is not null and p.v[3] = 0 and p.b[3] > 0 then null
        else p.plain
    end
    for p in [{
        v: version_key(version_text),
        b: version_key(bound_text),
        v_numbering: kernel_numbering(version_text),
        b_numbering: kernel_numbering(bound_text),
        plain: compare_versions(version_text, bound_text)
    }]
][1]
