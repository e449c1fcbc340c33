"""The reverse of flattening, as SQL that is written from the tables' declarations."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from nodeledger.declaration import Declaration, Declarations
from nodeledger.flatten.paths import Match, Step, parse_path
from nodeledger.kind import Kind
from nodeledger.package_data import statement
from nodeledger.tables import Table
from nodeledger.warehouse.engine import identifier, literal

_SPELLINGS = {"time": "api_time(r.{})", "timestamp": "api_time(r.{})", "json": "r.{}::json"}


def row_json(table: Table) -> str:
    """A row `r` in the API's shape: each column goes back to its declared path, and `extra` is laid over them."""
    return f"with_extra({_nested(_at_paths(table))}, r.extra)"


def documents_macro(kind: Kind) -> str:
    """The statement that makes `T_documents`, for a kind whose child tables each hold the elements of one list."""
    fields = {
        ".apiVersion": literal(kind.api_version(kind.versions[0])),
        ".kind": literal(kind.api_kind),
        ".metadata.uid": f"if(starts_with(r.uid, {literal(kind.name + '/')}), null, nullif(r.uid, r.name))",
    }
    for child in kind.tables[1:]:
        order = "c.position" if "position" in child.names else f"{child.name}_json(c)::varchar"
        fields[child.source] = f"""(
            select to_json(list({child.name}_json(c) order by {order}))
            from {child.name}_at(moment) as c where c.cluster = r.cluster and c.uid = r.uid
        )"""
    document = f"with_extra({_nested(fields)}, {kind.table}_json(r))"
    if kind.declaration:
        declared = {each.paths[0]: _spelled(each.name, each.type) for each in kind.declaration.fields}
        document = _nested(declared | fields | _at_paths(kind.root))
    return statement("templates/table_documents").format(table=kind.table, document=document)


def node_objects_macro(custom: Declarations) -> str:
    """The statement that makes `node_objects`: every version of the custom kinds that have the column node_name."""
    versions = map(_versions, (each for each in custom if ("node_name", "text") in _types(each).items()))
    return statement("templates/node_objects").format(versions="".join(f"union all\n{each}\n" for each in versions))


def _types(declared: Declaration) -> dict[str, str]:
    return {each.name: each.type for each in declared.fields}


def _versions(declared: Declaration) -> str:
    name = "concat_ws('/', r.namespace, r.name)" if declared.is_namespaced else "r.name"
    texts = {"timestamp": "api_time(r.{})", "quantity": "rtrim(rtrim(r.{}::varchar, '0'), '.')"}
    values = (
        f"{literal(column)}: {texts.get(kind, 'r.{}::varchar').format(identifier(column))}"
        for column, kind in _types(declared).items()
    )
    return (
        f"select r.cluster, {literal(declared.name)}, r.uid, {name}, r.node_name, map {{{', '.join(values)}}}, "
        f"r.valid_from, r.valid_to from {declared.table}_history as r"
    )


def _spelled(column: str, kind: str) -> str:
    return _SPELLINGS.get(kind, "r.{}").format(identifier(column))


def _at_paths(table: Table) -> dict[str, str]:
    return {column.path: _spelled(column.name, column.type) for column in table.columns if column.path}


def _nested(fields: Mapping[str, str]) -> str:
    """A JSON object with each expression at its path. One whose path leads into another's value is left out."""
    tree: dict[Step, Any] = {}
    by_steps = {parse_path(path): expression for path, expression in fields.items()}
    for steps, expression in by_steps.items():
        if not any(steps[:length] in by_steps for length in range(len(steps))):
            reduce(lambda branch, key: branch.setdefault(key, {}), steps[:-1], tree)[steps[-1]] = expression
    return _built(tree)


def _built(branch: dict[Step, Any] | str) -> str:
    if isinstance(branch, str):
        return branch
    if pairs := [f"{literal(key)}, {_built(value)}" for key, value in branch.items() if isinstance(key, str)]:
        return f"present(json_object({', '.join(pairs)}))"
    elements = (
        f"json_merge_patch(json_object({', '.join(map(literal, step))}), to_json({_built(value)}))"
        if isinstance(step, Match)
        else f"to_json({_built(value)})"
        for step, value in branch.items()
    )
    return f"to_json(nullif(list_filter([{', '.join(elements)}], lambda element: element is not null), []))"
