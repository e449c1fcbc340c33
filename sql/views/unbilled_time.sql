-- One row if a range has UTC days of which the stored bills have nothing, with the words for that.
create macro unbilled_time(start, stop) as table
with periods as (
    select distinct starts_at, ends_at
    from (select starts_at, ends_at from bill_charges union all select starts_at, ends_at from bill_totals)
    where starts_at <= stop and ends_at > start
),

missing as (
    select unnest(utc_midnights(start, stop)) as midnight
    except
    select unnest(utc_midnights(starts_at, ends_at)) from periods
)

select case
        when not exists (from periods) then 'no imported bill has this time'
        else 'the imported bills lack ' || count(*) || ' of the days, from ' || make_timestamp(min(midnight))::date
    end as why
from missing
having count(*) > 0 or not exists (from periods)
