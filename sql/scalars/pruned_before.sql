-- The time before which a table was pruned, or -infinity.
create macro pruned_before(pruned_table) as (
    select coalesce(max(value::timestamptz), '-infinity')
    from settings
    where name = 'horizon' and key = pruned_table
)
