-- One row per name of an image on a node in the latest known state. An image can have names in several repositories.
--
-- name: The name as the kubelet lists it.
-- registry: The registry's host.
-- repository: The repository, with its registry host.
-- tag: The name's tag.
-- digest: The name's digest, else the image's, with sha256:.
-- size_bytes: The image's size.
-- is_list_capped: True if the node lists 50 images (the kubelet's default cap) or more, so that an image's absence proves nothing.
create view image_names as
with named as not materialized (
    select cluster, node_uid, node_name, digest, size_bytes, unnest(names) as name
    from images
),

-- A fleet has few distinct names, so each is parsed once.
parsed as (
    select name, image_reference(name) as reference
    from (select distinct name from named)
),

lists as (
    select cluster, node_uid, count(*) >= 50 as is_list_capped
    from images
    group by cluster, node_uid
)

select
    cluster, node_uid, node_name, name, reference.registry, reference.repository, reference.tag,
    coalesce(reference.digest, named.digest) as digest, size_bytes, is_list_capped
from named
join parsed using (name)
join lists using (cluster, node_uid)
