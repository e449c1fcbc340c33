-- Which nodes ran an affected version, from when and until when?
--
-- range: all
-- takes: at
-- requires: component=kubelet affected=>=1.0
-- needs: images|Pod(image) advisories(advisory)
-- shows: cluster node_name
-- day: utc_day(began_at)
-- counts: count(distinct (cluster, node_uid)) filter (not is_certain) as uncertain_nodes
-- note: Version numbers cannot show a fix that a distribution or a provider backported, so check the vendor's own advisory. A row that is not is_certain cannot be ruled out, as when its version cannot be compared.
with software as not materialized (
    select cluster, node_uid, node_name, valid_from, valid_to,
        coalesce(
            node_component($component, kubelet_version, kernel_version, container_runtime_version, os_image, node_image),
            'unknown'
        ) as version
    from bridged('nodes_history', timestamptz '0001-01-02 00:00:00Z', timestamptz '9999-12-31 00:00:00Z')
    where $component <> 'image' and cluster in $clusters
),

held as materialized (
    from images_between('-infinity'::timestamptz, 'infinity'::timestamptz, $clusters, $match) where $component = 'image'
),

image_versions as materialized (
    select versions, unnest(versions, recursive := true) from (select distinct versions from held)
),

candidates as (
    select distinct version
    from software
    where $match is null or contains(lower(version), lower($match)) or is_placeholder($component, version)
    union
    select tag from image_versions
),

ranges as (
    select version,
        case when not bool_and(is_met) then false when count(is_met) = count(*) then true end as is_within,
        bool_or(kernel_numbering(version) = kernel_numbering(bound)) filter ($component = 'kernel') as is_own_numbering
    from (
        select *, compare_software($component, version, bound) in signs as is_met
        from candidates, (select unnest($affected, recursive := true))
    )
    group by version, branch
),

-- An advisory has a range for each flavour of a kernel. Given its own, a kernel is in no doubt about the others.
verdicts as materialized (
    select version, case when bool_or(is_within) then true when count(is_within) = count(*) then false end as is_affected
    from (
        from ranges
        qualify is_within is not null or is_own_numbering is not false or not bool_or(is_own_numbering) over (partition by version)
    )
    group by version
),

-- One tag that can be compared speaks for the image's other names, such as latest and its digest.
image_verdicts as (
    select
        versions,
        arg_max(i.version, (is_affected is true, tag is not null, repository, i.version)) as label,
        bool_or(is_affected) as is_affected
    from image_versions as i
    left join verdicts on verdicts.version = tag
    group by versions
),

suspects as (
    select cluster, node_uid, node_name, valid_from, valid_to, null as repository, version, is_affected, null::varchar as reason
    from software
    join verdicts using (version)
    union all
    select cluster, node_uid, node_name, valid_from, valid_to, repository, label, is_affected and nullif(is_certain, false), null
    from held
    join image_verdicts using (versions)
    union all
    select cluster, node_uid, node_name, since, nullif(until, 'infinity'), null, version, nullif(reason is null, false), reason
    from software_periods($start, $stop)
    join software_matches using (component, version, platform)
    semi join (from advisories where is_called(ids, upstream, $advisory)) using (advisory)
    where $advisory is not null
),

scoped as (
    select *,
        is_affected is not null as is_certain,
        greatest(valid_from, scope_from) as exposed_from,
        least(coalesce(valid_to, 'infinity'), scope_to) as exposed_to
    from suspects
    $join_scope
    where is_affected is not false and exposed_from < exposed_to
),

-- By day, week or month, a period is cut at each midnight of the range.
pieces as (
    select $calendar *
    from (
        select *, greatest(exposed_from, midnight) as began_at,
            case when midnight + to_hours(24) <= $stop then least(exposed_to, midnight + to_hours(24)) else exposed_to end as over_at
        from (
            select *, make_timestamptz(unnest(case when $is_by_time then midnights_within(exposed_from, exposed_to, $start, $stop) else [null] end)) as midnight
            from scoped
        )
    )
),

listed as (
    from pieces where began_at <= $stop and over_at > $start
),

marked as (
    select *, began_at > max(over_at) over (
        partition by $by cluster, node_uid, repository, is_certain
        order by began_at, over_at rows between unbounded preceding and 1 preceding
    ) as follows_a_break
    from pieces
),

numbered as (
    select *, count(*) filter (follows_a_break) over (
        partition by $by cluster, node_uid, repository, is_certain order by began_at
    ) as spell
    from marked
)

select $by cluster, min(node_name) as node_name,
    arg_max(version, (over_at, began_at, version)) as version,
    min(began_at) as started_at,
    nullif(max(over_at), 'infinity') as ended_at,
    max(over_at) = 'infinity' as ongoing,
    is_certain,
    is_stale,
    repository,
    array_to_string(list_sort(list_distinct(list(numbered.version))), ', ') as versions,
    node_uid,
    arg_max(reason, (over_at, began_at, reason)) as reason
from numbered
group by $by cluster, node_uid, repository, is_certain, spell, is_stale
having started_at <= $stop and (ongoing or ended_at > $start)
order by $order cluster, node_name, started_at, node_uid, repository, is_certain
