-- What would the nodes have cost at list prices, and what saved the difference?
--
-- range: bills
-- day: day
-- unknown: select cluster, coalesce(case when cluster not in (select cluster from node_bill_keys semi join bill_charges using (instance_key)) then 'no imported bill has its nodes' end, why) as reason from clusters left join unbilled_time($start, $stop) on true where reason is not null
-- note: Only what the bill has for nodes counts. Charges that lack a list cost have a row of their own, and "report commitments" has what was unused.
with of_nodes as (
    select instance_key, currency, starts_at, ends_at, columns('cost$$'), pricing_category, commitment_id
    from bill_charges
    where starts_at <= $stop and ends_at > $start and instance_key in (select instance_key from node_bill_keys)
),

-- For a bill that does not say how it was priced.
spot_nodes as (
    select distinct cluster, node_uid, true as was_spot from nodes_history where capacity_type = 'spot'
),

chosen as (
    select $calendar *,
        share * share_within(billed_from, billed_to, greatest(scope_from, $start), least(scope_to, $stop)) as part,
        case
            when commitment_id is not null or pricing_category = 'committed' then 'commitment'
            when coalesce(pricing_category = 'dynamic', was_spot) then 'spot'
            when pricing_category is null and contracted_cost <> cost then 'commitment'
        end as discount,
        -- What it would have cost with only the negotiated prices.
        case discount when 'commitment' then contracted_cost when 'spot' then list_cost else cost end as agreed,
        case when discount = 'commitment' then agreed - cost else 0 end as by_commitment,
        case when discount = 'spot' then agreed - cost else 0 end as by_spot
    from shared_charges('of_nodes')
    left join spot_nodes using (cluster, node_uid)
    $join_scope
),

summed as (
    select $by currency, list_cost is null as lacks_list_cost, cost is null as lacks_cost,
        sum(cost * part)::decimal(38, 9) as exact,
        sum(list_cost * part) as listed,
        case when count(list_cost - agreed) = count(*) then sum((list_cost - agreed) * part) end as negotiated,
        case when count(by_commitment) = count(*) then sum(by_commitment * part) end as commitment,
        case when count(by_spot) = count(*) then sum(by_spot * part) end as spot,
        bool_or(discount is not null or pricing_category is not null or list_cost is not null) as is_told,
        bool_or(is_stale) as is_stale
    from chosen
    where part > 0
    group by all
),

rounded as (
    select *, round(listed, 2) as list_cents, (round(sum(exact) over so_far, 2) - round(sum(exact) over so_far - exact, 2))::double as cents,
        round(list_cents - cents, 2) as saved,
        -- The largest takes what rounding leaves, so that a part of 0 stays 0.
        [round(negotiated, 2), round(commitment, 2), round(spot, 2)] as three,
        case when negotiated is not null then [
            round(three[place] + if(place = list_position(three, list_max(three)), saved - list_sum(three), 0), 2) + 0 for place in range(1, 4)
        ] end as split
    from summed
    window so_far as (partition by currency order by $by lacks_list_cost, lacks_cost rows unbounded preceding)
)

select $by
    list_cents as list_cost, cents as cost, saved as saving,
    split[1] as negotiated, coalesce(split[2], case when is_told then round(commitment, 2) end) as commitment,
    coalesce(split[3], case when is_told then round(spot, 2) end) as spot,
    currency, is_stale
from rounded
order by $by currency, lacks_list_cost, lacks_cost
