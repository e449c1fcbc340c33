-- The latest time that a snapshot can truly have: now, plus how far two honest clocks may be apart.
create macro latest_true_time() as now() + to_minutes(10)
