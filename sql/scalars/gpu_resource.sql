-- What a resource offers of a GPU: device (a card, a slice or a replica), share (of cores or memory), or NULL if nothing.
--
-- visibility: public
create macro gpu_resource(resource_name) as
case
    when regexp_full_match(
        resource_name,
        '.+/(v?gpu|.+-gpu|v?gpu-number|gpu-count)|nvidia\.com/(gpu\..+|mig-.+)|amd\.com/.px_nps\d+'
        || '|gpu\.intel\.com/(i915|xe)|microsoft\.com/directx'
    ) then 'device'
    when regexp_full_match(resource_name, '.+/(vcuda-core|q?gpu-core|gpu-mem)') then 'share'
    -- A plugin that is told to, or that passes cards to virtual machines, names the resource after the model.
    when regexp_full_match(resource_name, '(?i)nvidia\.com/(.*(grid|tesla|nvidia|rtx|geforce).*|(g[a-z]|ad|tu|[abhlptv])\d.*)') then 'device'
end
