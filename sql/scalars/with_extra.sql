-- A JSON object with a row's extra laid over it.
--
-- A merge patch deletes a field where it has null, so the result is merged into extra once more to keep those nulls.
create macro with_extra(fields, extra) as
json_merge_patch(coalesce(extra, '{}'), json_merge_patch(coalesce(fields, '{}'), coalesce(extra, '{}')))
