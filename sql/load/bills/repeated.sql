-- One row per two parts of the given deliveries that repeat each other: where both charge for one instance, SKU and
-- time, most of the cost is alike, to within a tenth.
-- True parts may divide an hour's rows between them, and then the amounts differ.
with by_part as (
    select delivery, part, billing_period, instance_key, sku, starts_at, ends_at, sum(cost) as cost
    from staged_charges
    where not is_correction and list_contains($1::integer[], delivery)
    group by all
)

select one.part, other.part
from by_part as one
join by_part as other using (delivery, billing_period, instance_key, sku, starts_at, ends_at)
where one.part < other.part
group by all
having 2 * sum(abs(one.cost)) filter (10 * abs(one.cost - other.cost) <= abs(one.cost)) > sum(abs(one.cost))
order by all
