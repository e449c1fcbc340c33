-- One row per distinct range of the `wanted` products, with the advisories that have it. What one record says of a
-- flaw, its severity or that it is for Windows alone, holds for its aliases too.
with named as (
    select record_id, advisory,
        arg_max(severity, severity_rank(severity)) over (partition by advisory) as shared_severity
    from records
),

for_windows as (
    select advisory, 'windows' as shared_system
    from (select record_id from ranges where component <> 'kernel' group by all having bool_and(operating_system is not distinct from 'windows'))
    join named using (record_id)
    group by all
)

select
    row_number() over () as candidate,
    product, package, introduced, fixed, last_affected, below,
    coalesce(operating_system, case when component <> 'kernel' then shared_system end) as system_name,
    list({advisory: advisory, severity: coalesce(severity, shared_severity, 'unknown')}) as advisories
from (from ranges semi join wanted using (product))
join named using (record_id)
left join for_windows using (advisory)
group by product, package, introduced, fixed, last_affected, below, system_name
