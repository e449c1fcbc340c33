-- How much of each commitment was used, and how many on-demand nodes ran steadily enough for another?
--
-- range: bills
-- unknown: select cluster, why from clusters, unbilled_time($start, $stop)
-- note: A commitment is the whole bill's, whichever clusters are chosen. Some of the on-demand nodes may be covered by one already.
with covered as (
    select coalesce(commitment_id, 'unknown') as commitment_id, currency, commitment_status, is_correction is null as is_format_2,
        cost * share_within(starts_at, ends_at, $start, $stop) as spent
    from (from bill_charges union all by name from bill_totals)
    where starts_at < $stop and ends_at > $start
        and (commitment_id is not null or commitment_status = 'unused' or pricing_category = 'committed' or is_correction is null)
),

commitments as (
    select commitment_id, currency,
        case when not bool_or(is_format_2) then coalesce(sum(spent) filter (commitment_status is distinct from 'unused'), 0) end as used,
        coalesce(sum(spent) filter (commitment_status = 'unused'), case when bool_or(commitment_status = 'unknown') is not true then 0 end) as unused
    from covered
    group by commitment_id, currency
),

versions as materialized (
    select $by cluster as in_cluster, node_uid, coalesce(instance_family(instance_type), 'unknown') as instance_family,
        coalesce(region, 'unknown') as region, capacity_type is null as is_unknown, coalesce(cpu_capacity, 0) as cores,
        valid_from, coalesce(valid_to, 'infinity') as valid_to, is_stale,
        hash($by instance_family, coalesce(region, 'unknown')) as size_of
    from nodes_history
    join $scope using (cluster)
    where not is_virtual and coalesce(capacity_type = 'on-demand', true) and valid_from <= $stop and coalesce(valid_to > $start, true)
),

-- A time counts if every cluster that has such nodes was observed, or had been retired.
observed as (
    select size_of, started_at as since, coalesce(ended_at, case when state = 'retired' then 'infinity' else last_ok_at end) as until, 1 as seen
    from (select distinct size_of, in_cluster as cluster from versions)
    join coverage_within($start, $stop) using (cluster)
    join (select cluster, last_ok_at from cluster_cadence) using (cluster)
    where state in ('observed', 'retired')
),

-- A machine that is switched off keeps its Node.
running as (
    select size_of, valid_from as since, valid_to as until, is_unknown, cores, 1 as sign from versions
    union all
    select size_of, greatest(v.valid_from, t.valid_from), least(v.valid_to, t.valid_to), is_unknown, cores, -1
    from versions as v
    join (select distinct cluster, node_uid, valid_from, valid_to from taints_history where removal_hint(key) = 'shutdown') as t
        on t.cluster = in_cluster and t.node_uid = v.node_uid and t.valid_from < v.valid_to and v.valid_from < coalesce(t.valid_to, 'infinity')
),

levels as (
    select size_of, hours_between(moment, lead(moment) over in_turn) as hours,
        round(sum(columns(['seen', 'nodes', 'cpus', 'unknown_nodes'])) over in_turn, 6)
    from (
        select size_of, least(greatest(moment, $start), $stop) as moment, coalesce(sum(direction * columns(['seen', 'nodes', 'cpus', 'unknown_nodes'])), 0)
        from (
            select *, unnest([since, until]) as moment, unnest([1, -1]) as direction
            from (
                from observed
                union all by name
                select size_of, since, until, sign * (not is_unknown)::int as nodes, nodes * cores as cpus, sign * is_unknown::int as unknown_nodes
                from running
            )
        )
        group by 1, 2
    )
    window in_turn as (partition by size_of order by moment)
),

sizes as materialized (
    select $by instance_family, region, size_of, count(distinct in_cluster) as cluster_count, bool_and(is_unknown) as is_all_unknown,
        bool_or(is_stale) as is_stale
    from versions
    group by all
),

-- The share of the hours in which at least so many ran.
shares as (
    select size_of, nodes, cpus, unknown_nodes, sum(hours) over (partition by size_of) as observed_hours,
        sum(hours) over (partition by size_of order by nodes desc) / observed_hours + 1e-9 as of_nodes,
        sum(hours) over (partition by size_of order by cpus desc) / observed_hours + 1e-9 as of_cpus
    from levels
    join sizes using (size_of)
    where seen = cluster_count and hours > 0 and not is_all_unknown
),

steady as (
    select size_of, round(min(observed_hours), 2) as observed_hours, max(unknown_nodes)::bigint as unknown_capacity_nodes,
        min(nodes)::bigint as nodes_100, max(nodes) filter (of_nodes >= 0.95)::bigint as nodes_95, max(nodes) filter (of_nodes >= 0.8)::bigint as nodes_80,
        min(cpus) as cores_100, max(cpus) filter (of_cpus >= 0.95) as cores_95, max(cpus) filter (of_cpus >= 0.8) as cores_80
    from shares
    group by size_of
)

select $by commitment_id, round(used, 2) as used_cost, round(unused, 2) as unused_cost, currency, instance_family, region,
    nodes_100, nodes_95, nodes_80, cores_100, cores_95, cores_80, observed_hours, unknown_capacity_nodes, is_stale
from (from commitments union all by name from sizes left join steady using (size_of))
order by commitment_id nulls last, currency, $by instance_family, region
