-- Versions that start where an equal one ends, and should be one with it.
select later.cluster, later.{key} as object, later.valid_from as moment
from versions as later
semi join versions as earlier on earlier.content = later.content and earlier.valid_to = later.valid_from
