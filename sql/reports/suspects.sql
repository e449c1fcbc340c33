-- What do the nodes that fail have in common?
--
-- range: 30d
-- has: day node_name pool zone instance_type capacity_type
-- day: day
-- first: attribute value ratio ratio_low ratio_high faults machines
-- note: This is association, not proof: an attribute may only go along with the real cause. No row means that nothing stands out from chance.
with spans as materialized (
    select *, hash($by 0) as whole from $observed_hours
),

-- A fault belongs to what the node was just before it.
failures as (
    select span, count(*) as failed
    from (
        select span
        from spans
        join node_faults_within($start, $stop) as f using (cluster, node_uid)
        where planned is null and started_at between counted_from and possibly_until and is_within_any(started_at, observed)
        qualify row_number() over (partition by cluster, node_uid, started_at order by counted_from) = 1
    )
    group by span
),

described as (
    select cluster, node_uid, valid_from, map_concat($node_columns, map_from_entries([
        {key: 'label:' || entry.key, value: entry.value} for entry in coalesce(map_entries(labels), [])
    ])) as traits
    from bridged('nodes_history', $start, timestamptz '9999-01-01 00:00:00Z')
),

-- A state is all the time in which a machine had one set of attributes.
states as materialized (
    select
        whole, machine_key,
        map_concat(traits, map_from_entries([
            {key: 'tag:' || entry.key, value: entry.value} for entry in coalesce(map_entries(tagged.tags), [])
        ])) as all_traits,
        hash(machine_key, all_traits) as state,
        sum(hours_observed(counted_from, surely_until, possibly_until, observed, null, null)) as watched_hours,
        coalesce(sum(failed), 0) as failed
    from spans as s
    join described using (cluster, node_uid, valid_from)
    join (select cluster, node_uid, machine_key from node_machines) using (cluster, node_uid)
    left join failures using (span)
    left join cluster_tag_periods as tagged
        on tagged.cluster = s.cluster and tagged.valid_from <= counted_from and counted_from < coalesce(tagged.valid_to, 'infinity')
    group by all
    having watched_hours > 0
),

-- A machine weighs no more than chance would give it, so one that flaps convicts nothing.
limits as (
    select whole, machine_key, machine_faults, greatest(poisson_quantile(0.99, machine_hours * usual_rate), 1) as most
    from (
        select
            whole, machine_key, sum(failed) as machine_faults, sum(watched_hours) as machine_hours,
            sum(machine_faults) over (partition by whole) / sum(machine_hours) over (partition by whole) as usual_rate
        from states
        group by whole, machine_key
    )
    where machine_faults > 0
),

holders as (
    select
        whole, attribute, coalesce(all_traits[attribute], 'unknown') as value, machine_key,
        bit_xor(state) as chosen,
        sum(watched_hours) as h,
        coalesce(sum(failed * least(most / machine_faults, 1)), 0) as k,
        coalesce(sum(failed * least(10 * most / machine_faults, 1)), 0) as shown
    from states
    join (select distinct whole, unnest(map_keys(all_traits)) as attribute from states) using (whole)
    left join limits using (whole, machine_key)
    group by all
),

sums as (
    select
        whole, attribute, value,
        bit_xor(chosen) as node_set,
        count(*) as holding,
        count(*) filter (k > 0) as failing,
        arg_max({k: k, h: h}, (k, -h)) as worst,
        sum(k) as own_k, sum(h) as own_h, sum(shown) as own_shown, sum(k * k) as own_kk, sum(k * h) as own_kh, sum(h * h) as own_hh,
        sum(own_k) over of_attribute - own_k as rest_k,
        sum(own_h) over of_attribute - own_h as rest_h,
        sum(own_shown) over of_attribute - own_shown as rest_shown,
        sum(own_kk) over of_attribute - own_kk as rest_kk,
        sum(own_kh) over of_attribute - own_kh as rest_kh,
        sum(own_hh) over of_attribute - own_hh as rest_hh
    from holders
    group by whole, attribute, value
    window of_attribute as (partition by whole, attribute)
    qualify holding > 1 and count(*) over of_attribute > 1
),

-- Attributes that pick out the same nodes are one thing tried. A column names it before a tag or a label does.
candidates as materialized (
    select
        *,
        count(*) over () as tried,
        -- How much more the machines differ among themselves than independent faults would.
        greatest((
            own_kk - 2 * own_kh * own_k / own_h + own_hh * (own_k / own_h) ** 2
            + rest_kk - 2 * rest_kh * rest_k / rest_h + rest_hh * (rest_k / rest_h) ** 2
        ) / nullif(own_k + rest_k, 0), 1) as dispersion
    from (
        select *, (list(attribute || '=' || value) over (alike rows between unbounded preceding and unbounded following))[2:] as also
        from sums
        window alike as (partition by whole, node_set order by value = 'unknown', starts_with(attribute, 'label:'), contains(attribute, ':'), attribute)
        qualify row_number() over alike = 1
    )
),

-- Given the number of faults, the share that falls on these nodes should be their share of the time. Bonferroni's
-- correction multiplies the chance of so large a share by the number of things tried.
tested as materialized (
    select
        *,
        tried * beta_cdf(own_h / (own_h + rest_h), own_k / dispersion, rest_k / dispersion + 1) as chance,
        beta_cdf((own_h - worst.h) / (own_h - worst.h + rest_h), (own_k - worst.k) / dispersion, rest_k / dispersion + 1)
            as chance_without_worst
    from (from candidates where failing > 1 and own_k / own_h > rest_k / rest_h)
),

surviving as (
    select
        *,
        own_shown / own_h / (greatest(rest_shown, 0.5) / rest_h) as times,
        beta_quantile(0.025, own_shown / dispersion + 0.5, greatest(rest_shown, 0) / dispersion + 0.5) as low_share,
        case when rest_shown > 1e-6 then beta_quantile(0.975, own_shown / dispersion + 0.5, rest_shown / dispersion + 0.5) end as high_share
    from tested
    where chance < 0.05 and chance_without_worst < 0.01 and times > 1
)

select $by attribute, value,
    round(own_shown / own_h * 24000, 2) as faults_per_1000_node_days,
    round(greatest(rest_shown, 0) / rest_h * 24000, 2) as rest_per_1000_node_days,
    round(times, 1) as ratio,
    round(low_share / (1 - low_share) * rest_h / own_h, 1) as ratio_low,
    round(high_share / (1 - high_share) * rest_h / own_h, 1) as ratio_high,
    round(own_shown)::bigint as faults,
    failing as machines,
    round(own_h / 24, 2) as node_days,
    printf('%.1e', chance)::double as p_value,
    also,
    format(
        'nodes with {}={} failed {}, which is association, not proof', attribute, value,
        case when high_share is null then faults || ' times and the rest never' else ratio || ' times as often as the rest' end
    ) as detail,
    is_stale
from surviving
join (select $by whole, bool_or(is_stale) as is_stale from spans group by all) using (whole)
order by $order chance, attribute, value
