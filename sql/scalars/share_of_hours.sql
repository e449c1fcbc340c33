-- The part, from 0 to 1, of some node_hours that lies from `since` to `until`.
create macro share_of_hours(counted_from, surely_until, possibly_until, since, until) as
case
    when since <= counted_from and possibly_until <= until and counted_from < until then 1
    when possibly_until <= since or until <= counted_from then 0
    else node_hours(counted_from, surely_until, possibly_until, since := since, until := until)
        / node_hours(counted_from, surely_until, possibly_until)
end
