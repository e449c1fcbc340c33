-- One row per two staged deliveries that charge for one instance, SKU and time, with the first such instance and time.
-- A sub-account's service stands for the resource and SKU whose hash is its lowest on a day.
with usage as (
    select distinct delivery, instance_key, sku, late_in(billing_period, ends_at) as late_in, starts_at, ends_at
    from staged_charges
    where not is_correction
    union all
    select delivery, concat_ws(' in ', service, payer(billing_account, sub_account)), min(sku)::varchar,
        late_in(billing_period, max(ends_at)), min(starts_at), max(ends_at)
    from staged_totals
    where not is_correction
    group by delivery, service, billing_account, sub_account, billing_period, day, last_day
),

-- A machine of a scale set overlaps the set, but not the set's other machines.
keyed as (
    select *, false as is_member from usage
    union all
    select * replace (scale_set(instance_key) as instance_key), true from usage where scale_set(instance_key) is not null
),

-- Hours that follow each other are joined, or each would be compared with every other.
marked as (
    select *, coalesce(starts_at > max(ends_at) over (
        partition by delivery, instance_key, sku, late_in, is_member
        order by starts_at, ends_at rows between unbounded preceding and 1 preceding
    ), true) as is_first
    from keyed
),

runs as (
    select delivery, instance_key, sku, late_in, is_member, run, min(starts_at) as starts_at, max(ends_at) as ends_at
    from (
        select *, countif(is_first) over (
            partition by delivery, instance_key, sku, late_in, is_member order by starts_at
        ) as run
        from marked
    )
    group by all
)

select one.delivery, other.delivery, unnest(min((one.instance_key, greatest(one.starts_at, other.starts_at))))
from runs as one
join runs as other
    on one.instance_key = other.instance_key and one.late_in is not distinct from other.late_in
    and one.delivery < other.delivery and one.starts_at < other.ends_at and other.starts_at < one.ends_at
where (one.sku = other.sku or '' in (one.sku, other.sku)) and not (one.is_member and other.is_member)
group by one.delivery, other.delivery
order by 1, 2
