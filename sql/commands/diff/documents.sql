-- One row per object of a kind other than Node that came or went between two times, and per field that differs.
with documents as materialized (
    select
        cluster, document ->> 'kind' as kind, name, document, is_new,
        coalesce(document ->> '$.metadata.uid', concat_ws('/', document ->> '$.metadata.namespace', name)) as uid
    from (
        {documents}
    )
    where cluster in $clusters
),

alone as (
    select cluster, kind, min(name) as name, uid, bool_or(is_new) as came
    from documents
    group by cluster, kind, uid
    having bool_or(is_new) = bool_and(is_new)
),

records as (
    select
        cluster, kind,
        arg_max(status, taken_at) filter (taken_at <= $start) as status_before,
        arg_max(status, taken_at) as status_after
    from snapshots
    where kind <> 'Node' and status <> 'failed' and taken_at <= $stop
    group by cluster, kind
),

-- Without a list of the kind at the earlier time, an object is new only if it says so itself.
births as (
    select cluster, kind, uid, try_cast(document ->> '$.metadata.creationTimestamp' as timestamptz) > $start as is_young
    from documents
    where is_new
)

select
    cluster, kind, name, uid,
    case
        when came then if(status_before = 'ok' or is_young, 'added', 'first_seen')
        else if(status_after = 'retired', 'record_ended', 'removed')
    end as event,
    null as field, null as old_value, null as new_value
from alone
left join records using (cluster, kind)
left join births using (cluster, kind, uid)
union all
select
    cluster, kind, min(name), uid, 'field_changed', leaf.fullkey[2:] as field,
    max(leaf.atom ->> '$') filter (not is_new) as old_value,
    max(leaf.atom ->> '$') filter (is_new) as new_value
from (from documents anti join alone using (cluster, kind, uid)), json_tree(document) as leaf
where leaf.type not in ('OBJECT', 'ARRAY') and ($annotations or not starts_with(leaf.fullkey, '$.metadata.annotations'))
group by cluster, kind, uid, field
having old_value is distinct from new_value
