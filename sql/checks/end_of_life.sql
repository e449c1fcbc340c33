-- Standard support for a pool's oldest kubelet has ended, or ends within the threshold.
--
-- threshold: 30d
-- key: pool
-- unknown: select cluster, 'a kubelet''s version is unknown' from nodes where kubernetes_minor(kubelet_version) is null and not is_virtual union select cluster, 'a version''s dates of support are unknown' from upgrade_progress where support is null and oldest_kubelet is not null
select
    cluster, pool,
    concat(
        upper(nullif(service, 'upstream')) || '''s standard ', 'support for ', oldest_kubelet,
        case when support = 'standard' then ' ends' else ' ended' end, ' on ' || end_of_life,
        case when support = 'ended' then ', and extended support on ' else ', and extended support ends on ' end || end_of_extended_support
    ) as detail
from upgrade_progress
where support <> 'standard' or end_of_life <= utc_day(now() + $threshold)
