-- True if a component's version stands in for one that is not known: the word unknown, 0.0.0, or any 0.x of a kubelet,
-- a kernel or a runtime. An image or an OS can have a release 0.3.
create macro is_placeholder(component_name, version_text) as [
    lower(version_text::varchar) = 'unknown'
        or coalesce(numbers[:3] = [0, 0, 0] or (numbers[1] = 0 and component_name in ('kubelet', 'kernel', 'runtime')), false)
    for numbers in [version_key(version_text)]
][1]
