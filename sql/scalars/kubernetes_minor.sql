-- The minor version in a kubelet's or an API server's version: 29 for v1.29.3. NULL unless the major version is 1,
-- as for the placeholder v0.0.0-master.
create macro kubernetes_minor(version_text) as
try_cast(regexp_extract(version_text::varchar, '^v?1\.(\d{1,6})(?:\D|$)', 1) as int)
