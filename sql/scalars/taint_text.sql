-- A taint as kubectl spells it: key=value:Effect.
create macro taint_text(taint_key, taint_value, taint_effect) as
concat(taint_key, '=' || nullif(taint_value, ''), ':' || taint_effect)
