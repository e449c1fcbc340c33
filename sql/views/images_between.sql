-- One row per node of some clusters, image and period that touches start to stop: the images that its kubelet listed,
-- and those that its pods ran while the list lacked them. `search` is as --match, or NULL for every image.
--
-- `names` are the image's names, `versions` has each of its repositories with a tag or else a digest, and `repository`
-- is the one that was searched for. is_certain is false if the image lacks the tag or digest that the search could be
-- told by, or if it is that of a pod since the cluster's pods became unknown. The times are TIMESTAMPTZ.
create macro images_between(start, stop, cluster_names, search) as table
with listed as not materialized (
    select cluster, node_uid, node_name, names, valid_from, coalesce(valid_to, 'infinity') as valid_to
    from images_history
    where cluster in cluster_names and valid_from <= stop and (valid_to is null or valid_to > start)
),

run as not materialized (
    select cluster, node_name, unnest(images) as image, valid_from, coalesce(valid_to, 'infinity') as valid_to
    from pods_history
    where cluster in cluster_names and valid_from <= stop and (valid_to is null or valid_to > start)
),

spellings as materialized (
    select cluster, names, is_run, unnest(names) as name
    from (select distinct cluster, names, false as is_run from listed union all select distinct cluster, [image], true from run)
),

-- A fleet has few distinct names, so each is parsed once.
parsed as materialized (
    select cluster, names, is_run, name, repository, digest,
        coalesce(tag, case when is_run and digest is null then 'latest' end) as tag
    from spellings
    join (select name, unnest(image_reference(name)) from (select distinct name from spellings)) using (name)
),

-- The entries of a list that are a pod's image: by its digest if it has one, since that is what is pulled.
entries as materialized (
    select distinct p.cluster, l.names, p.name, p.repository, p.digest, p.tag
    from (from parsed where is_run) as p
    join (select cluster, names, repository, unnest([digest, tag]) as version from parsed where not is_run) as l
        on l.cluster = p.cluster and l.repository is not distinct from p.repository and l.version = coalesce(p.digest, p.tag)
),

-- The search is tried as it was written, and with its repository in full.
asked as materialized (
    select tag as asked_tag, digest as asked_digest, written, path,
        coalesce(repository, path) as full_path, full_path || written[len(path) + 1:] as in_full
    from (
        select written, unnest(image_reference(written)), regexp_replace(written, '(:[^:/@]*)?(@.*)?$', '') as path
        from (select regexp_replace(lower(trim(search::varchar)), '^[\w-]+://', '') as written)
    )
),

-- A kubelet lists an image that was pulled as NAME:TAG@DIGEST by its digest alone, so the pod gives it its tag.
tried as (
    select *,
        contains(lower(name), written) or starts_with(lower(digest), asked_digest) or list_bool_or([
            spelling glob '*' || written || '*' or spelling glob '*' || in_full || '*'
            for spelling in [lower(name), lower(repository || ':' || tag), lower(repository || '@' || digest), lower(repository)]
        ]) as is_found,
        path <> '' and (lower(repository) glob '*' || path or lower(repository) glob full_path) as is_named
    from (from parsed union all by name select *, false as is_run from entries where digest is not null), asked
),

matched as (
    select cluster, names, is_run,
        case
            when search is null or bool_or(is_found) then true
            when bool_or(is_named) is not true or count(asked_tag) + count(asked_digest) = 0 then false
            when count(asked_digest) > 0 and count(digest) > 0 then false
            when count(asked_tag) > 0 and count(tag) > 0 then bool_or(lower(tag) = asked_tag)
        end as is_match,
        arg_max(repository, (is_found is true, is_named is true, name)) as repository,
        list({repository: coalesce(tried.repository, 'unknown'), version: coalesce(tag, digest, 'unknown'), tag: tag}) as every,
        list(case when tag is not null then tried.repository end) as tagged,
        count(tried.repository) > 0 as has_repository
    from tried
    group by cluster, names, is_run
    having is_match is not false
),

-- A name by digest adds nothing where the same image has a tag in that repository.
found as materialized (
    select cluster, names, is_run, is_match, repository,
        list_sort(list_distinct([
            v for v in every
            if (v.tag is not null or not list_contains(tagged, v.repository)) and (v.repository <> 'unknown' or not has_repository)
        ])) as versions
    from matched
),

found_pods as materialized (
    from run semi join (select cluster, names[1] as image from found where is_run) using (cluster, image)
),

-- Pods name their node, and a name is reused, so a pod counts only while this node had it.
stays as (
    select cluster, node_uid, node_name, min(valid_from) as came_at, max(coalesce(valid_to, 'infinity')) as left_at
    from (
        select *, count(*) filter (is_back) over (partition by cluster, node_uid, node_name order by valid_from) as stay
        from (
            select cluster, node_uid, node_name, valid_from, valid_to,
                valid_from > lag(valid_to) over (partition by cluster, node_uid, node_name order by valid_from) as is_back
            from nodes_history
            semi join found_pods using (cluster, node_name)
            where valid_from <= stop and (valid_to is null or valid_to > start)
        )
    )
    group by cluster, node_uid, node_name, stay
),

-- Where pods are no longer collected, the last of them never end.
lapses as (
    select cluster, max(taken_at) + interval 1 microsecond as unknown_from
    from ledger_landmarks()
    anti join pod_coverage_between(timestamptz '9999-12-31 00:00:00Z', timestamptz '9999-12-31 00:00:00Z') using (cluster)
    where kind = 'Pod' and status <> 'failed'
    group by cluster
),

placed as materialized (
    select cluster, node_uid, node_name, image, unknown_from,
        greatest(valid_from, came_at) as began_at, least(valid_to, left_at) as over_at
    from found_pods
    join stays using (cluster, node_name)
    left join lapses using (cluster)
    where began_at < over_at
),

edges as (
    select cluster, node_uid, node_name, image,
        unnest([began_at, over_at, greatest(began_at, least(over_at, unknown_from))]) as changed_at,
        unnest([1, -1, 0]) as pod_step, unnest([1, 0, -1]) as known_step, 0 as entry_step
    from placed
    union all
    select cluster, node_uid, node_name, image, unnest([valid_from, valid_to]), 0, 0, unnest([1, -1])
    from listed
    join (select cluster, names, name as image from entries) using (cluster, names)
    semi join placed using (cluster, node_uid, image)
),

unlisted as (
    select cluster, node_uid, node_name, [image] as names,
        changed_at as valid_from,
        lead(changed_at) over in_turn as valid_to,
        sum(sum(known_step)) over in_turn > 0 as is_known
    from edges
    group by cluster, node_uid, node_name, image, changed_at
    window in_turn as (partition by cluster, node_uid, node_name, image order by changed_at)
    qualify sum(sum(pod_step)) over in_turn > 0 and sum(sum(entry_step)) over in_turn = 0
)

select cluster, node_uid, node_name, names, repository, versions, is_known and is_match is not null as is_certain,
    valid_from, nullif(valid_to, 'infinity') as valid_to
from (
    select *, true as is_known, false as is_run from listed
    union all
    select *, true from unlisted where valid_from <= stop and valid_to > start
)
join found using (cluster, names, is_run)
