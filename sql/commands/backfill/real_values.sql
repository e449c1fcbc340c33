-- One row per field and value that the current real nodes spell in only one way. Capitals names the fields.
with texts as (
    select node_uid, key as field, value from labels
    union all select node_uid, 'condition type', type from conditions
    union all select node_uid, unnest(['taint key', key]), unnest([key, value]) from taints
    union all select node_uid, 'role', unnest(roles) from nodes
    union all
    select
        node_uid,
        unnest(['os_image', 'kernel_version', 'provider_id', 'system_uuid']),
        unnest([os_image, kernel_version, provider_id, system_uuid])
    from nodes
)

select field, min(value) as value
from texts
where not starts_with(node_uid, 'prometheus:')
group by field, lower(value)
having min(value) = max(value)
