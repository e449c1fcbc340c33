-- The part, from 0 to 1, of one period that lies within another. A period of no length is within it or is not.
create macro share_within(part_from, part_to, whole_from, whole_to) as
case
    when part_to > part_from
        then greatest(
            epoch_us(least(part_to, greatest(whole_to, part_from))) - epoch_us(greatest(part_from, least(whole_from, part_to))), 0
        ) / (epoch_us(part_to) - epoch_us(part_from))
    else (whole_from <= part_from and (part_from < whole_to or part_from = whole_from))::integer
end
