-- One row per run and object that is stored at the run's start, with its fingerprints if they were valid by then.
-- Who exists is read from the history itself, so a missing fingerprint costs time and nothing else.
select runs.position, root.{key}, fingerprints.exact, fingerprints.canonical
from runs
join (select * from root where {of_kind}) as root
    on root.cluster = runs.cluster
    and root.valid_from <= runs.starts and runs.starts < coalesce(root.valid_to, 'infinity')
left join (select * from fingerprints where kind = {kind}) as fingerprints
    on fingerprints.cluster = root.cluster and fingerprints.uid = root.{key} and fingerprints.valid_from <= runs.starts
