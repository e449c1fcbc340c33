-- One row per charge of a table that is given by its name, node and UTC day: the node's `share` of the charge, which pays
-- for the time from billed_from to billed_to. A charge is shared among the nodes that its instance was during its
-- period, by how long each existed in it.
create macro shared_charges(charges_table) as table
with charges as materialized (
    select *, row_number() over () as charge from query_table(charges_table)
),

billed_lives as materialized (
    from node_lives((select coalesce(min(starts_at), timestamptz '9999-01-01 00:00:00Z') from charges), (select max(ends_at) from charges))
),

stays as (
    select
        cluster, node_uid, instance_key, started_at,
        case when ended_by in ('removed', 'rebuilt') then gone_at else last_seen_at end as possibly_until,
        -- A charge also pays for the time before the record starts, and after its last observation.
        least(started_at, first_created_at) as existed_from,
        case when gone_at is null then timestamptz '9999-01-01 00:00:00Z' else possibly_until end as existed_to
    from billed_lives
    join bill_keys('billed_lives') using (cluster, node_uid)
),

-- Times are in microseconds from here on.
overlapping as (
    select
        cluster, node_uid, started_at, possibly_until, charges.* exclude (instance_key, starts_at, ends_at, charge),
        epoch_us(greatest(starts_at, existed_from)) as low,
        epoch_us(least(ends_at, existed_to)) as high,
        sum(high - low) over (partition by charge) as whole_us
    from charges
    join stays using (instance_key)
    where low < high
),

pieces as (
    select
        *,
        greatest(low, midnight) as first_us,
        least(high, midnight + 86400000000) as last_us,
        greatest(make_timestamptz(first_us), started_at) as billed_from,
        least(make_timestamptz(last_us), possibly_until) as billed_to
    from (select *, unnest(range(low // 86400000000 * 86400000000, high, 86400000000)) as midnight from overlapping)
)

select
    make_timestamp(midnight)::date as day, (last_us - first_us) / whole_us as share,
    * exclude (started_at, possibly_until, low, high, whole_us, midnight, first_us, last_us)
from pieces
where billed_from < billed_to or (started_at = possibly_until and billed_from = billed_to and epoch_us(billed_to) < last_us)
