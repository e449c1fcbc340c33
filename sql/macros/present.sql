-- A JSON object less its null fields, or NULL if that leaves none.
create macro present(fields) as nullif(json_merge_patch('{}', fields)::varchar, '{}')::json
