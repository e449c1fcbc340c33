-- The registry, repository, tag and digest in an image's name. Every spelling of Docker Hub is docker.io.
create macro image_reference(image_name) as [
    {
        registry: split_part(full_name.repository, '/', 1),
        repository: full_name.repository,
        tag: full_name.tag,
        digest: nullif(regexp_extract(image_name, '(?:^|@)(sha\d+:[^@/:]+)$', 1), '')
    }
    for full_name in [
        {
            repository: case
                when part.path in ('', '<none>') then null
                when part.hub = '' and regexp_matches(part.path, '^([^/]*[.:][^/]*|localhost)/') then part.path
                when contains(part.path, '/') then 'docker.io/' || part.path
                else 'docker.io/library/' || part.path
            end,
            tag: nullif(nullif(part.tag, ''), '<none>')
        }
        for part in [regexp_extract(
            regexp_replace(image_name, '@.*$|^sha\d+:[^@/:]+$', ''),
            '^((?:(?:index\.|registry-1\.)?docker\.io|registry\.hub\.docker\.com)/)?(.*?)(?::([^:/]*))?$',
            ['hub', 'path', 'tag']
        )]
    ]
][1]
