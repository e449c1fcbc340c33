-- The nodes that hold an image: by any spelling of it, or by its repository and its tag or digest.
select cluster, node_uid
from (select cluster, node_uid, unnest(versions, recursive := true) from images_between($start, $stop, $clusters, $search))
where ($repository in ('', repository) or repository = image_reference($repository).repository)
    and $version in ('', version)
