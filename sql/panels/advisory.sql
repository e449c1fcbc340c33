-- The advisories that go by an id.
select advisory, severity, components, published_at, ids, summary
from advisories
where is_called(ids, upstream, $id)
order by severity_rank(severity) desc, advisory
