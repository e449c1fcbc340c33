-- -1, 0 or 1 as the version in a text is below, at or above a bound. NULL where that cannot be told.
--
-- The version is read as far as the bound goes, so 1.7.28-1 and 1.7.28 are both at 1.7.28 and at 1.7. A pre-release
-- is below its release. A vendor's build, such as -gke.1200, counts if the bound has one.
--
-- visibility: public
create macro compare_versions(version_text, bound_text) as [
    case
        when pair.v.numbers is null or pair.b.numbers is null or list_count(pair.v.numbers) < len(pair.v.numbers) then null
        when pair.v.numbers[:len(pair.b.numbers)] < pair.b.numbers[:len(pair.v.numbers)] then -1
        when pair.v.numbers[:len(pair.b.numbers)] > pair.b.numbers[:len(pair.v.numbers)] then 1
        -- 1.7 may be any 1.7.x.
        when list_max(pair.b.numbers[len(pair.v.numbers) + 1:]) > 0 then null
        when list_max(pair.v.numbers[len(pair.b.numbers) + 1:]) > 0 then (pair.b.stage < 4)::int
        when pair.v.stage <> pair.b.stage then sign(pair.v.stage - pair.b.stage)
        when pair.b.suffix in ('', pair.v.suffix) then 0
        when pair.v.word = pair.b.word
            then sign(try_cast(pair.v.number as bigint) - try_cast(pair.b.number as bigint))
    end::int
    for pair in [{v: version_parts(version_text), b: version_parts(bound_text)}]
][1]
