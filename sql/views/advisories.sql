-- One row per imported advisory: the records that are aliases of each other, less the withdrawn ones.
--
-- advisory: Its CVE id if it has one, else the first of its records' ids.
-- ids: All the ids that it is known by.
-- upstream: The flaws that a distribution's notice fixes.
-- components: kubelet, runtime or kernel: those that it has ranges of.
-- severity: The worst that any of its records gives, or unknown.
-- summary: That of the first record, by id, that has one.
-- published_at: When the first of its records was published. NULL if none says.
create view advisories as
select
    advisory,
    list_sort(list_distinct(flatten(list(aliases || [record_id])))) as ids,
    list_sort(list_distinct(flatten(list(upstream)))) as upstream,
    list_sort(list_distinct(flatten(list(components)))) as components,
    coalesce(arg_max(severity, severity_rank(severity)), 'unknown') as severity,
    arg_min(summary, record_id) as summary,
    min(published_at) as published_at
from advisory_records
join (select record_id, list(distinct component) as components from advisory_ranges group by all) using (record_id)
group by advisory
