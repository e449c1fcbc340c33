-- One row per service and Kubernetes minor version whose end of support is known. An imported date replaces a built-in
-- one. Those of the managed services are from endoflife.date.
--
-- service: upstream, eks, gke or aks.
-- minor: The minor version: 29 for 1.29.
-- end_of_life: The day that standard support ends.
-- end_of_extended_support: The day that paid, extended support ends. NULL if there is none, or the day is not known.
-- is_imported: True if the row is from import-support-dates.
create view support_dates as
with built_in (service, minor, standard, extended) as (
    values
    ('eks', 24, '2024-01-31', '2025-01-31'),
    ('eks', 25, '2024-05-01', '2025-05-01'),
    ('eks', 26, '2024-06-11', '2025-06-11'),
    ('eks', 27, '2024-07-24', '2025-07-24'),
    ('eks', 28, '2024-11-26', '2025-11-26'),
    ('eks', 29, '2025-03-23', '2026-03-23'),
    ('eks', 30, '2025-07-23', '2026-07-23'),
    ('eks', 31, '2025-11-26', '2026-11-26'),
    ('eks', 32, '2026-03-23', '2027-03-23'),
    ('eks', 33, '2026-07-29', '2027-07-29'),
    ('eks', 34, '2026-12-02', '2027-12-02'),
    ('eks', 35, '2027-03-27', '2028-03-27'),
    ('gke', 24, '2023-10-31', null),
    ('gke', 25, '2024-03-30', null),
    ('gke', 26, '2024-06-30', null),
    ('gke', 27, '2024-10-01', null),
    ('gke', 28, '2025-02-04', null),
    ('gke', 29, '2025-04-12', null),
    ('gke', 30, '2025-09-30', null),
    ('gke', 31, '2026-01-16', null),
    ('gke', 32, '2026-04-11', null),
    ('gke', 33, '2026-08-03', null),
    ('gke', 34, '2026-10-01', null),
    ('gke', 35, '2027-04-11', null),
    ('aks', 24, '2023-07-31', null),
    ('aks', 25, '2024-01-14', null),
    ('aks', 26, '2024-04-11', null),
    ('aks', 27, '2024-07-31', '2025-07-31'),
    ('aks', 28, '2025-01-31', '2026-02-28'),
    ('aks', 29, '2025-03-31', '2026-04-30'),
    ('aks', 30, '2025-08-22', '2026-07-31'),
    ('aks', 31, '2025-11-01', '2026-11-30'),
    ('aks', 32, '2026-03-31', '2027-03-31'),
    ('aks', 33, '2026-07-31', '2027-07-31'),
    ('aks', 34, '2026-11-30', '2027-11-30'),
    ('aks', 35, '2027-03-31', '2028-03-31')
),

every_date as (
    select service, minor, standard::date as end_of_life, extended::date as end_of_extended_support, false as is_imported from built_in
    union all
    select 'upstream', minor, end_of_life, null, false from kubernetes_releases
    union all
    select service, minor, utc_day(ends_at), utc_day(extended_ends_at), true from imported_support_dates
)

select service, minor, end_of_life, end_of_extended_support, is_imported
from every_date
qualify row_number() over (partition by service, minor order by is_imported desc) = 1
