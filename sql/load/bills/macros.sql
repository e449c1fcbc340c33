-- Usage that is billed after its own period is in no export of that period. So it replaces, and is replaced by, only
-- the late usage of the same bill. This gives that bill's period, and NULL for other usage.
create macro late_in(billing_period, ends_at) as case when ends_at <= billing_period then billing_period end;

-- Whose a row is: its sub-account, whichever billing account it came under. A spreadsheet drops a number's first zeros.
create macro payer(billing_account, sub_account) as ltrim(lower(coalesce(sub_account, billing_account)), '0');

-- Azure names the machines of a scale set in some exports and not in others. NULL for any other key.
create macro scale_set(instance_key) as
case
    when instance_key like '%/virtualmachinescalesets/%/virtualmachines/%'
        then regexp_replace(instance_key, '/virtualmachines/[^/]+$', '')
end;

-- The rows of one table of charges, cut where another's begin and end, with is_held for the pieces that the other
-- covers. A piece has its share of the cost by time. Corrections are left out of both.
create macro pieces(charges, holder) as table
with own as not materialized (
    select *, hash(instance_key, late_in(billing_period, ends_at), ends_at) as signature
    from query_table(charges)
    where is_correction is not true
),

other as not materialized (
    select instance_key, late_in(billing_period, ends_at) as late_in, starts_at, ends_at, hash(instance_key, late_in, ends_at) as signature
    from query_table(holder)
    where is_correction is not true
),

-- Nearly every row is either repeated by the other or lies outside its time, and needs no sorting.
settled as not materialized (
    select own.* exclude (signature), case when is_repeated then true when (starts_at < high and low < ends_at) is not true then false end as is_held
    from own
    cross join (select min(starts_at) as low, max(ends_at) as high from other)
    left join (select distinct signature, starts_at, true as is_repeated from other) using (signature, starts_at)
),

unsettled as materialized (
    select * exclude (is_held) from settled where is_held is null
),

holding as materialized (
    select distinct instance_key, late_in, starts_at, ends_at
    from other
    where coalesce(scale_set(instance_key), instance_key) in (select coalesce(scale_set(instance_key), instance_key) from unsettled)
),

edges as (
    select instance_key, late_in,
        unnest(['-infinity'::timestamptz, starts_at, ends_at]) as moment, unnest([0, 1, -1]) as step
    from (
        from holding
        union all
        select * replace (scale_set(instance_key) as instance_key) from holding where scale_set(instance_key) is not null
    )
),

states as (
    select instance_key, late_in, moment,
        sum(sum(step)) over (partition by instance_key, late_in order by moment) > 0 as is_held
    from edges
    group by instance_key, late_in, moment
),

spans as (
    select instance_key, late_in, is_held, moment as span_from,
        lead(moment, 1, 'infinity') over (partition by instance_key, late_in order by moment) as span_to
    from (from states qualify is_held is distinct from lag(is_held) over (partition by instance_key, late_in order by moment))
),

unnamed_sets as (
    select instance_key as whole_set from holding except select scale_set(instance_key) from holding
),

cut as (
    select c.*, coalesce(is_held, false) as is_held,
        greatest(starts_at, span_from) as piece_from, least(ends_at, span_to) as piece_to,
        (epoch_us(piece_to) - epoch_us(piece_from)) / (epoch_us(ends_at) - epoch_us(starts_at)) as share
    from unsettled as c
    left join unnamed_sets on whole_set = scale_set(c.instance_key)
    left join spans
        on spans.instance_key = coalesce(whole_set, c.instance_key)
        and spans.late_in is not distinct from late_in(billing_period, ends_at)
        and span_from < ends_at and starts_at < span_to
)

select * exclude (piece_from, piece_to, share) replace (
    piece_from as starts_at, piece_to as ends_at,
    cost * share as cost, list_cost * share as list_cost, contracted_cost * share as contracted_cost
)
from cut
union all by name
from settled where is_held is not null
