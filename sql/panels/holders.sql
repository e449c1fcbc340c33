-- The nodes that list an image: by text in any of its names, or by its repository and its tag or digest.
with held as materialized (
    select cluster, node_uid, names
    from images_history
    where valid_from <= $stop and (valid_to is null or valid_to > $start)
),

parsed as (
    select names, unnest([image_reference(name) for name in names], recursive := true)
    from (select distinct names from held)
    where len([name for name in names if contains(lower(name), lower($search))]) > 0
),

-- As in the images report, a name by digest adds nothing where the same image has a tag in that repository.
named as (
    from parsed
    qualify (tag is not null or count(tag) over (partition by names, repository) = 0)
        and (repository is not null or count(repository) over (partition by names) = 0)
)

select cluster, node_uid
from held
semi join (
    from named
    where $repository in ('', coalesce(repository, 'unknown')) and $version in ('', coalesce(tag, digest, 'unknown'))
) using (names)
