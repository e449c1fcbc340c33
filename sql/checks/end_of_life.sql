-- Upstream support for a pool's oldest kubelet has ended, or ends within the threshold.
--
-- threshold: 30d
-- key: pool
-- unknown: select cluster, 'a kubelet''s version is unknown' from nodes where kubernetes_minor(kubelet_version) is null and not is_virtual
select
    cluster, pool,
    concat('support for ', oldest_kubelet, case when is_end_of_life then ' ended' else ' ends' end, ' on ' || end_of_life) as detail
from upgrade_progress
where is_end_of_life or end_of_life <= utc_day(now() + $threshold)
