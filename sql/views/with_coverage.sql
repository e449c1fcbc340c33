-- The rows of a table that is given by its name and has component, version and platform, each with what the software
-- is called, whether an imported source covers it, and when the last such source was imported.
create macro with_coverage(software_table) as table
with imports as (
    select component, version, platform, max(imported_at) as imported_at
    from (select *, unnest(products) as product from software_coverage)
    -- A record stays when a later copy of its source lacks it.
    left join (select unnest(products) as product, imported_at from imported_sources) using (product)
    group by all
)

select
    given.*,
    case when component = 'kernel' then version || ' on ' || platform else version end as software,
    imports.component is not null as is_covered,
    imported_at
from query_table(software_table) as given
left join imports using (component, version, platform)
