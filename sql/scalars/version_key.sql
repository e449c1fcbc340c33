-- The first version in a text as a list of integers, which sorts rightly: [5, 4, 0, 1103] for 5.4.0-1103-aws, and
-- [1, 25, 8] for v1.25.8-eks-ec5523e. NULL if there is none.
--
-- visibility: public
create macro version_key(version_text) as [
    try_cast(part as bigint)
    for part in regexp_split_to_array(
        nullif(regexp_extract(version_text::varchar, '(?:^|[^\w.])v?(\d+(?:\.\d+)+(?:-\d+(?:\.\d+)*\b)?|\d+\b)', 1), ''),
        '[.-]'
    )
]
