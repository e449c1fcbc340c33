-- One row per pod that requested GPUs from start to stop, and per unbroken period in which a card was claimed through
-- DRA: cluster, node_name, since, until, and `requested` in the scheduler's units or else `cards`.
create macro gpu_demand(start, stop) as table
-- Claims may share a card, or hold several of its partitions.
with joined as (
    select *, count(*) filter (is_apart) over (partition by cluster, node_name, held_card order by since) as run
    from (
        select *, since > max(until) over (
            partition by cluster, node_name, held_card order by since rows between unbounded preceding and 1 preceding
        ) as is_apart
        from claimed_cards(start, stop)
    )
)

select cluster, node_name, min(since) as since, max(until) as until, 0::double as requested, 1::double as cards
from joined
group by cluster, node_name, held_card, run
union all
select cluster, node_name, valid_from, coalesce(valid_to, 'infinity'), requested, cards
from gpu_pods(start, stop)
