-- One row per node, advisory and unbroken period in which the node ran a version that the advisory holds, or may hold.
-- A period also ends where the match becomes certain or stops being so. A component that no imported source covers has
-- no rows, and is in advisory_coverage.
--
-- grain: cluster node_uid advisory component started_at
-- inputs: Node software_matches
-- joins: software_matches
-- time: ended_at
-- begins: started_at
-- changing: version fixed_version severity reason
--
-- advisory: The advisory: its CVE id if it has one.
-- component: kubelet, runtime or kernel.
-- version: The last version that the node ran in the period, as reported.
-- fixed_version: The version that fixes that one. NULL if none is known.
-- severity: critical, high, medium, low or unknown.
-- started_at: The first snapshot with an affected version, which may be before the advisory was published.
-- ended_at: The first snapshot in which the node was fixed or gone. NULL while it is exposed.
-- is_certain: True if the record names the component, the version can be compared, the range has an end, and the version is no provider's build.
-- reason: Why the match is not certain. NULL if it is.
with periods as materialized (
    from software_periods(start, stop) semi join software_matches using (component, version, platform)
),

matched as not materialized (
    select *, reason is null as is_certain from periods join software_matches using (component, version, platform)
),

-- Most nodes never change their software, and have thousands of advisories that need no sorting.
marked as (
    select *, since is distinct from lag(until) over (partition by cluster, node_uid, advisory, component, is_certain order by since) as is_first
    from matched
    where not is_only
),

numbered as (
    select *, count(*) filter (is_first) over (partition by cluster, node_uid, advisory, component, is_certain order by since) as spell
    from marked
)

select
    cluster, node_uid, node_name, advisory, component, version, fixed_version, severity,
    since as started_at, nullif(until, 'infinity') as ended_at, is_certain, reason
from matched
where is_only
union all
select
    cluster, node_uid, min(node_name), advisory, component, arg_max(version, since), arg_max_null(fixed_version, since),
    arg_max(severity, since), min(since), nullif(max(until), 'infinity'), is_certain, arg_max_null(reason, since)
from numbered
group by cluster, node_uid, advisory, component, is_certain, spell
