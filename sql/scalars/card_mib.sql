-- The mean memory of the cards that HAMi lists in a node's annotations, either as JSON or as UUID,COUNT,MIB,... for each.
create macro card_mib(node_annotations) as
nullif(list_avg(regexp_extract_all(
    coalesce(node_annotations['hami.io/node-nvidia-register'], node_annotations['4pd.io/node-nvidia-register']),
    '(?:"devmem":\s*|(?:^|:)GPU-[^,]*,\d+,)(\d+)', 1
)::double[]), 0)
