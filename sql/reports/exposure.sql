-- Which nodes ran an affected version, from when and until when?
--
-- range: all
-- takes: at
-- requires: component=kubelet affected=>=1.0
-- needs: images(image)
-- note: Version numbers cannot show a fix that a distribution or a provider backported, so check the vendor's own advisory. A row that is not is_certain has a version that cannot be compared.
with software as (
    select cluster, node_uid, node_name, valid_from, valid_to,
        coalesce(
            node_component($component, kubelet_version, kernel_version, container_runtime_version, os_image, node_image),
            'unknown'
        ) as version
    from nodes_history
    where $component <> 'image' and cluster in $clusters
),

software_verdicts as materialized (
    select version, $affected as is_affected
    from (select distinct version from software)
    where $match is null or version = 'unknown' or contains(lower(version), lower($match))
),

held as materialized (
    select cluster, node_uid, node_name, valid_from, valid_to, names
    from images_history
    where $component = 'image' and cluster in $clusters
        and len([name for name in names if contains(lower(name), lower($match))]) > 0
),

-- One tag that can be compared speaks for the image's other names, such as latest and its digest.
image_verdicts as materialized (
    select
        names,
        arg_max(coalesce(version, digest, 'unknown'), (coalesce($affected, false), version is not null, name)) as label,
        arg_max(repository, (contains(lower(name), lower($match)), name)) as repository,
        bool_or($affected) as is_affected
    from (
        select names, name, reference.repository, reference.tag as version, reference.digest
        from (select *, image_reference(name) as reference from (select distinct names, unnest(names) as name from held))
    )
    group by names
),

suspects as (
    select cluster, node_uid, node_name, valid_from, valid_to, null as repository, version, is_affected
    from software
    join software_verdicts using (version)
    union all
    select cluster, node_uid, node_name, valid_from, valid_to, repository, label, is_affected
    from held
    join image_verdicts using (names)
),

pieces as (
    select $by cluster, node_uid, node_name, repository, version, is_stale,
        is_affected is not null as is_certain,
        greatest(valid_from, scope_from) as began_at,
        least(coalesce(valid_to, 'infinity'), scope_to) as over_at
    from suspects
    join $node_scope using (cluster, node_uid)
    where is_affected is not false and began_at < over_at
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
    node_uid
from numbered
group by $by cluster, node_uid, repository, is_certain, spell, is_stale
having started_at <= $stop and (ongoing or ended_at > $start)
order by $by cluster, node_name, started_at, node_uid, repository, is_certain
