-- Who holds an image, under any of its names?
--
-- needs: images
-- note: A kubelet lists its 50 largest images by default, so a node that is not shown may still hold a small one.
with held as materialized (
    select cluster, node_uid, names, count(*) over (partition by cluster, node_uid) >= 50 as is_list_capped
    from images_at($at)
),

-- A fleet has few distinct lists of names, so each is parsed once.
parsed as (
    select names, unnest([image_reference(name) for name in names], recursive := true)
    from (select distinct names from held)
    where $match is null or len([name for name in names if contains(lower(name), lower($match))]) > 0
),

-- A name by digest adds nothing where the same image has a tag in that repository.
named as (
    select distinct names, coalesce(repository, 'unknown') as repository, coalesce(tag, digest, 'unknown') as version, tag
    from parsed
    qualify (tag is not null or count(tag) over (partition by names, parsed.repository) = 0)
        and (parsed.repository is not null or count(parsed.repository) over (partition by names) = 0)
)

select $by repository, version, cluster,
    count(distinct node_uid) as nodes,
    count(distinct node_uid) filter (is_list_capped) as with_capped_list,
    is_stale
from held
join (from named where $below is null or coalesce(compare_versions(tag, $below) < 0, true)) using (names)
join $node_scope using (cluster, node_uid)
group by $by repository, version, cluster, is_stale
order by $by repository, version_key(version), version, cluster
