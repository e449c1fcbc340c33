-- For a pod that asks HAMi for a percentage of a GPU's cores or memory, the cards that this amounts to. Otherwise NULL.
create macro cards_requested(pod_extra) as
case when contains(pod_extra, '"nvidia.com/gpucores"') or contains(pod_extra, '"nvidia.com/gpumem-percentage"') then list_sum([
    quantity(asked['nvidia.com/gpu'])
        * least(nullif(greatest(quantity(asked['nvidia.com/gpucores']), quantity(asked['nvidia.com/gpumem-percentage'])), 0), 100)
    for asked in from_json(json_extract(pod_extra, '$.spec.containers[*].resources.limits')::json, '["map(varchar, varchar)"]')
    if greatest(quantity(asked['nvidia.com/gpucores']), quantity(asked['nvidia.com/gpumem-percentage'])) > 0
]) / 100 end
