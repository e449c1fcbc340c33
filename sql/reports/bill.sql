-- What is the bill made of: nodes, other machines, unused commitments and the rest?
--
-- range: bills
-- groups: instance_id sub_account service billing_account billing_period
-- day: utc_day(starts_at)
-- unknown: select cluster, why from clusters, unbilled_time($start, $stop)
-- note: recorded_cost is what "report cost" has from the bill: the nodes' charges for the time that their cluster's record covers.
with owners as (
    select instance_key, min(cluster) as cluster from node_bill_keys group by instance_key
),

stored as not materialized (
    select case when cluster is null then 'other_instances' else 'nodes' end as part, *, instance_key as instance_id
    from bill_charges
    left join owners using (instance_key)
    where starts_at <= $stop and ends_at > $start
    union all by name
    select case when commitment_status = 'unused' then 'unused_commitments' else 'other' end as part, *
    from bill_totals
    where starts_at <= $stop and ends_at > $start
),

amounts as materialized (
    select part, cluster, case when $is_by_own then instance_id end as instance_id, sub_account, service, billing_account,
        billing_period, currency, starts_at, ends_at, sum(cost) as cost, count(*) - count(cost) as unknown_charges,
        bool_or(commitment_status = 'unknown') as lacks_status, bool_or(is_correction is null) as lacks_totals
    from stored
    group by all
),

-- Release 0.2.0 kept only the instances' charges, and an export need not say which commitments were unused.
lacking as (
    select *, true as is_lacking
    from (
        select unnest(case when lacks_totals then ['other', 'unused_commitments'] else ['unused_commitments'] end) as part,
            sub_account, billing_account, billing_period, currency, starts_at, ends_at
        from amounts
        where lacks_status
        union all by name
        select unnest(['other', 'unused_commitments']) as part, billing_account, billing_period, currency,
            billing_period as starts_at, billing_period + interval 1 month as ends_at
        from bills
        where other_cost is null and instance_cost = 0
    )
),

by_day as (
    select * replace (greatest(starts_at, make_timestamptz(midnight)) as starts_at),
        share_within(
            starts_at, ends_at, greatest($start, make_timestamptz(midnight)), least($stop, make_timestamptz(midnight + 86400000000))
        ) as share
    from (
        select *, unnest(case when $is_by_time then utc_midnights(greatest(starts_at, $start), least(ends_at, $stop)) else [null] end) as midnight
        from (from amounts union all by name from lacking)
    )
),

recorded as (
    select 'nodes' as part, cluster, currency, day::timestamp at time zone 'UTC' as starts_at, 1 as share, cost as recorded
    from node_costs_daily_within($start, $stop)
    where source = 'billed' and not $is_by_own
),

chosen as materialized (
    select $calendar *
    from (from by_day union all by name from recorded)
    left join (select *, true as is_chosen from $scope) using (cluster)
    where share > 0 and (is_chosen or not $is_narrowed)
),

summed as (
    select $by part, currency,
        case when not bool_or(is_lacking is true) then known_sum(sum(cost * share), sum(unknown_charges))::decimal(38, 9) end as exact,
        coalesce(sum(unknown_charges), 0)::bigint as unknown_charges,
        case when part = 'nodes' and not $is_by_own then round(coalesce(sum(recorded), 0), 2) end as recorded_cost,
        list_position(['nodes', 'other_instances', 'unused_commitments', 'other'], part) as place
    from (
        from chosen
        union all by name
        select $times currency, unnest(['nodes', 'other_instances', 'unused_commitments', 'other']) as part
        from (select distinct $times currency from chosen where $is_by_time_alone and not $is_narrowed)
    )
    group by $by part, currency
)

-- Rounding the running total makes the rows add up to the same cent, however they are grouped.
select $by part,
    (round(sum(exact) over so_far, 2) - round(sum(exact) over so_far - exact, 2))::double as cost,
    currency, recorded_cost, unknown_charges
from summed
window so_far as (partition by currency order by $by place rows unbounded preceding)
order by $times currency, place, $by part
