-- The rows of software_matches for `verdicts`. Of an advisory's ranges that hold a version, the highest placed speaks.
select component, version, platform, advisory,
    arg_max_null(fixed, place) as fixed_version,
    arg_max(severity, severity_rank(severity)) as severity,
    arg_max_null(reason, place) as reason
from verdicts
join (select candidate, fixed, unnest(advisories, recursive := true) from candidates) using (candidate)
group by all
