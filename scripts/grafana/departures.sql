-- Most causes come from Events, and are unknown where those were not collected.
--
-- title: Why nodes went
select cause, count(*) as nodes
from ${schema}.node_departures
where @is_chosen and $__timeFilter(gone_at) and not is_virtual
group by cause
order by nodes desc, cause
