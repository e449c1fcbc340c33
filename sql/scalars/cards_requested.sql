-- The cards that a pod's card_shares amount to, on a node whose cards have this much memory. NULL if they do not say.
create macro cards_requested(shares, mib_per_card) as
nullif(list_sum([share.gpus * least(coalesce(greatest(share.percent / 100, share.mib / mib_per_card), 0), 1) for share in shares]), 0)
