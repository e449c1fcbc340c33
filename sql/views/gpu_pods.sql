-- The rows of pods_between that requested GPUs, with `requested` in the scheduler's units or else `cards`.
create macro gpu_pods(start, stop) as table
select * exclude (share_of_cards),
    case when share_of_cards is null then gpu_request else 0 end as requested, coalesce(share_of_cards, 0) as cards
from (
    select p.*, cards_requested(shares, mib_per_card) as share_of_cards
    from (from pods_between(start, stop) where gpu_request > 0) as p
    -- A pod may be seen before its node is, so the first size of a node's name stands for all time before it.
    left join (
        select cluster, node_name, card_mib(annotations) as mib_per_card,
            case when row_number() over in_turn > 1 then valid_from else '-infinity' end as since,
            lead(valid_from, 1, 'infinity') over in_turn as until
        from nodes_history
        where gpu_count > 0 and coalesce(valid_to >= start, true) and mib_per_card is not null
        window in_turn as (partition by cluster, node_name order by valid_from)
    ) as n on n.cluster = p.cluster and n.node_name = p.node_name and since <= p.valid_from and p.valid_from < until
)
