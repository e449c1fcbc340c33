-- A JSON object less its null fields, or NULL if that leaves none.
--
-- nullif would repeat its argument, which doubles the time to bind a document at each level of nesting.
create macro present(fields) as try_cast(regexp_replace(json_merge_patch('{}', fields)::varchar, '^\{\}$', '') as json)
