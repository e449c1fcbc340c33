-- One row per sign that Cluster API gives of why a node went, for a table of departed nodes that is given by its name.
--
-- A Machine is in a management cluster. `main.` reaches past a caller that hides all clusters but the nodes' own.
-- Nothing that is seen over an hour after a node went counts, which is how far back a load looks for its facts.
create macro machine_signs(departed_table) as table
with gone as materialized (
    select d.cluster, d.node_uid, d.node_name, d.last_seen_at, d.gone_at, d.gone_at + to_hours(1) as until, n.provider_id
    from query_table(departed_table) as d
    join nodes_history as n on n.cluster = d.cluster and n.node_uid = d.node_uid and n.valid_to = d.gone_at
),

-- A provider id can be used again, as a bare-metal host's is, so the latest Machine that is as old as the node counts.
last_versions as materialized (
    select g.* exclude (node_name, provider_id), m.* exclude (cluster, node_name), m.cluster as kept_in
    from gone as g
    join main.machines_history as m on lower(m.provider_id) = lower(g.provider_id)
    where coalesce(m.node_name = g.node_name, true) and m.valid_from <= g.until
        and coalesce(m.valid_to, 'infinity') > g.last_seen_at - to_hours(1)
        and coalesce(m.created_at, m.valid_from) <= g.last_seen_at + to_minutes(5)
    qualify row_number() over (
        partition by g.cluster, g.node_uid order by m.created_at desc nulls last, m.valid_from desc, m.cluster, m.uid
    ) = 1
),

lists as (
    select cluster as kept_in, taken_at
    from main.snapshots
    where kind = 'Machine' and status = 'ok' and cluster in (select kept_in from last_versions)
        and taken_at >= (select min(last_seen_at) from last_versions) - to_hours(24)
),

last_seen as materialized (
    select m.*, least(greatest(m.valid_from, s.taken_at), m.until) as held_at
    from last_versions as m
    left join lists as s
        on s.kept_in = m.kept_in and s.taken_at between m.last_seen_at - to_hours(24) and m.until
        and s.taken_at < coalesce(m.valid_to, 'infinity')
    qualify row_number() over (partition by m.cluster, m.node_uid order by s.taken_at desc) = 1
),

-- A node that had gone before its Machine was touched was not replaced in a rollout.
replaceable as (
    from last_seen where health_reason is distinct from 'NodeDeleted'
),

-- A rollout can replace a Machine between two lists, neither of which shows it as outdated.
rollouts as (
    select
        m.*, least(m.valid_to, m.until) as replaced_at, p.version as wanted_version, p.valid_from as declared_at,
        case
            when json_extract_string(p.extra, '$.status.conditions[0].status') = 'True'
                then try_cast(json_extract_string(p.extra, '$.status.conditions[0].lastTransitionTime') as timestamptz)
        end as rolling_since
    from replaceable as m
    join main.node_pools_history as p
        on p.cluster = m.kept_in and p.kind = 'MachineDeployment' and p.namespace = m.namespace and p.name = m.pool
        and p.valid_from <= least(m.valid_to, m.until) and coalesce(p.valid_to, 'infinity') > least(m.valid_to, m.until)
    where m.valid_to <= m.until or m.deletion_requested_at is not null
)

select cluster, node_uid, 'Remediated' as name, coalesce(health_reason, '') as message, valid_from as since, held_at,
    concat('Machine ', name, ' in ', kept_in, ' was unhealthy', ' (' || health_reason || ')', ' and being remediated') as evidence
from last_seen
where is_being_remediated
union all
select cluster, node_uid, 'UpToDate', '', coalesce(outdated_at, valid_from), held_at,
    concat('Machine ', name, ' in ', kept_in, ' was not UpToDate')
from replaceable
where not is_up_to_date and coalesce(outdated_at <= gone_at, true)
union all
select cluster, node_uid, 'RollingOut', '', coalesce(rolling_since, declared_at), replaced_at,
    concat('MachineDeployment ', pool, ' in ', kept_in, ' replaced Machine ', name, ' in a rollout', ' to ' || wanted_version)
from rollouts
where ltrim(wanted_version, 'v') <> ltrim(version, 'v') or (rolling_since > created_at and rolling_since <= gone_at)
union all
select g.cluster, g.node_uid, t.key, '', coalesce(t.added_at, t.valid_from), g.last_seen_at,
    'Taint ' || taint_text(t.key, t.value, t.effect)
from gone as g
join taints_history as t on t.cluster = g.cluster and t.node_uid = g.node_uid and t.valid_to = g.gone_at
anti join (from last_seen where health_reason = 'NodeDeleted') as m on m.cluster = g.cluster and m.node_uid = g.node_uid
where t.key in (select name from departure_rules where evidence_kind = 'machine')
