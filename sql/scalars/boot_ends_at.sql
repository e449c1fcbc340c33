-- When a node has finished booting: when it first worked, or 15 minutes after its creation if that is sooner. A node
-- of unknown age is taken to be old.
create macro boot_ends_at(created_at, first_worked_at) as
least(coalesce(created_at + to_minutes(15), '-infinity'), first_worked_at)
