"""The reverse of flattening, as SQL that is written from the tables' declarations."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from nodeledger.kind import Kind
from nodeledger.package_data import statement
from nodeledger.tables import Table
from nodeledger.warehouse.engine import identifier, literal


def row_json(table: Table) -> str:
    """A row `r` in the API's shape: each column goes back to its declared path, and `extra` is laid over them."""
    spellings = {"time": "api_time(r.{})", "json": "r.{}::json"}
    fields = {c.path: spellings.get(c.type, "r.{}").format(identifier(c.name)) for c in table.columns if c.path}
    return f"with_extra({_nested(fields)}, r.extra)"


def documents_macro(kind: Kind) -> str:
    """The statement that makes `T_documents`, for a kind whose child tables each hold the elements of one list."""
    fields = {
        ".apiVersion": literal(kind.api_version(kind.versions[0])),
        ".kind": literal(kind.name),
        ".metadata.uid": f"if(starts_with(r.uid, {literal(kind.name + '/')}), null, nullif(r.uid, r.name))",
    }
    for child in kind.tables[1:]:
        order = "c.position" if "position" in child.names else f"{child.name}_json(c)::varchar"
        fields[child.source] = f"""(
            select to_json(list({child.name}_json(c) order by {order}))
            from {child.name}_at(moment) as c where c.cluster = r.cluster and c.uid = r.uid
        )"""
    return statement("templates/table_documents").format(table=kind.table, fields=_nested(fields))


def _nested(fields: Mapping[str, str]) -> str:
    """A JSON object with each expression at its path."""
    tree: dict[str, Any] = {}
    for path, expression in fields.items():
        *parents, leaf = path.split(".")[1:]
        reduce(lambda branch, key: branch.setdefault(key, {}), parents, tree)[leaf] = expression

    def build(branch: dict[str, Any]) -> str:
        pairs = (
            f"{literal(key)}, {build(value) if isinstance(value, dict) else value}" for key, value in branch.items()
        )
        return f"present(json_object({', '.join(pairs)}))"

    return build(tree)
