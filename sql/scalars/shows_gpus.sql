-- Whether a row of `nodes` is of a GPU machine, by its count of them, its resources, its labels or its machine type.
create macro shows_gpus(n) as
n.gpu_count is distinct from 0
-- The other tests are for rows that older rules derived, which have 0 where these have NULL.
or n.gpu_model is not null
or n.capacity['nvidia.com/gpu'] is not null or n.capacity['amd.com/gpu'] is not null
or coalesce(
    n.labels['nvidia.com/gpu.present'] = 'true'
    or coalesce(n.labels['kubernetes.azure.com/accelerator'], n.labels['accelerator']) in ('nvidia', 'amd')
    -- The GPU families of AWS, Azure, Google Cloud and Oracle.
    or regexp_matches(
        lower(n.instance_type),
        '^((ml\.)?(p|gr?)\d[a-z0-9-]*\.(\d*xlarge|metal)|standard_n[cdgv]|a[234]x?-(high|mega|ultra|edge)gpu|g[24]-standard-\d+$|(vm|bm)\.gpu)'
    ) and n.provider is distinct from 'linode',
    false
)
