-- For a pod that asks HAMi for a part of a GPU, what each container asks for: `gpus`, and of each of those a `percent`
-- of its cores or memory, and `mib` of memory. Otherwise NULL.
create macro card_shares(pod_extra) as
case when contains(pod_extra, '"nvidia.com/gpucores"') or contains(pod_extra, '"nvidia.com/gpumem') then [
    {
        gpus: quantity(asked['nvidia.com/gpu']),
        percent: greatest(quantity(asked['nvidia.com/gpucores']), quantity(asked['nvidia.com/gpumem-percentage'])),
        mib: quantity(asked['nvidia.com/gpumem'])
    }
    for asked in from_json(json_extract(pod_extra, '$.spec.containers[*].resources.limits')::json, '["map(varchar, varchar)"]')
] end
