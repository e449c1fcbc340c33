-- One row per Kubernetes minor version whose upstream end of life is known. support_dates adds the managed
-- services' dates, and the imported ones.
--
-- minor: The minor version: 29 for 1.29.
-- end_of_life: The day that upstream support ends.
create view kubernetes_releases as
select minor, end_of_life::date as end_of_life
from (
    values
    (24, '2023-07-28'),
    (25, '2023-10-28'),
    (26, '2024-02-28'),
    (27, '2024-07-16'),
    (28, '2024-10-22'),
    (29, '2025-02-28'),
    (30, '2025-07-15'),
    (31, '2025-11-11'),
    (32, '2026-02-28'),
    (33, '2026-06-28'),
    (34, '2026-10-27'),
    (35, '2027-02-28'),
    (36, '2027-06-28'),
    (37, '2027-10-28'),
    (38, '2028-02-28')
) as releases (minor, end_of_life)
