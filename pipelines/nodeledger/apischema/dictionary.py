"""The data dictionary: every table, view and macro, from their own declarations."""

from collections.abc import Iterator

from nodeledger.apischema.coverage import homes
from nodeledger.apischema.export import is_required
from nodeledger.apischema.markdown import code, page, table, text
from nodeledger.registry import Registry, built_in
from nodeledger.tables import Table
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import Connection, no_rows, open_engine
from nodeledger.warehouse.facts import facts

_INTRODUCTION = """\
# Tables, views and macros

You can query everything on this page with `nodeledger sql`, with `nodeledger.connect()`, or in the file
`nodeledger.duckdb`. The page is the output of `nodeledger schema docs`, which reads `schemas/tables/` and the comments
in `sql/`.

## How they fit together

```
snapshots ───────────────> clusters              the record of what was collected, and when
    │ cluster
    ▼
  nodes ─────────────────> node_events           facts, computed from the history
    │                      node_lifetimes
    │                      node_departures
    │                      node_faults
    │                      node_vulnerabilities <─── software_matches <─── advisory_ranges
    │                      fleet_daily
    │                      node_hours_daily ───> node_costs_daily <─── bill_charges, prices
    │
    ├─ cluster, node_uid ── labels, annotations, conditions, taints, images,
    │                       resources, addresses, volumes, runtime_handlers
    ├─ cluster, node_name ─ pods, node_claims, resource_slices
    └─ through views ────── kube_events (node_kube_events), node_pools (declared_pools),
                            runtime_classes (runtime_class_nodes)
```

A node is identified by `cluster` and `node_uid`. Names are reused, so join on a name only within one moment in time."""

_MOST_USED = {
    "nodes": "What is each node: its pool, machine type, zone, versions, capacity and readiness?",
    "labels": "Which nodes have a label, and since when?",
    "conditions": "Which nodes report a condition, such as disk pressure?",
    "pods": "What ran on a node, and what did it request? Pods are collected only if you ask.",
    "clusters": "Which clusters are recorded, and how fresh is each?",
    "node_events": "What changed on which node, and when?",
    "node_lifetimes": "When did each node come and go?",
    "node_departures": "Why was a node removed?",
    "fleet_daily": "How many nodes, cores and GPUs were there each day?",
    "node_hours_daily": "How many hours did each node run each day?",
}

_READING = """\
## Reading history

Each row of a history table is a version, which holds from `valid_from` up to, but not including, `valid_to`. You can
read every history table in three ways:

```sql
select * from nodes;                   -- the latest known state
select * from nodes_history;           -- every version
select * from nodes_at('2026-03-01');  -- the state at a time
```

An append-only table holds sightings, which never end. For such a table `T`, `T_history` has each object as each
snapshot showed it, and `T` has the latest sighting of each object.

In the lists of columns below, *field* is the place in the Kubernetes object that a column comes from. It is `derived`
where rules compute the column from labels and other fields, and empty for the other computed columns. A value that is
absent is NULL, and a *required* column is never NULL."""


def dictionary(registry: Registry) -> str:
    most_used = table(["table or view", "answers"], ([_link(name), use] for name, use in _MOST_USED.items()))
    start = [_INTRODUCTION, "## The ten that most people need", most_used, _READING]
    with open_engine() as connection:
        catalog.install(connection, catalog.everything(), lambda stored, whole: no_rows(stored))
        sections = [*_tables(registry), *_views(connection), *_macros(connection)]
    return page([*start, *_index(sections), *sections])


def _link(name: str) -> str:
    return f"[`{name}`](#{name})"


def _index(sections: list[str]) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for block in sections:
        if block.startswith("## "):
            links = groups[block.removeprefix("## ")] = []
        elif block.startswith("### "):
            links.append(_link(block.removeprefix("### ")))
    yield "## Index"
    yield from (f"**{title}:** {', '.join(links)}" for title, links in groups.items())


def _tables(registry: Registry) -> Iterator[str]:
    others = [stored for name, stored in registry.public.items() if not stored.root]
    groups = {
        "History tables": [*registry.history.values()],
        "Append-only tables": [*registry.append_only.values()],
        "Other tables": others,
    }
    for title, tables in groups.items():
        if tables:
            yield f"## {title}"
        for stored in tables:
            yield f"### {stored.name}"
            yield text(stored.doc)
            yield table(["column", "type", "required", "field", "description"], _columns(stored))


def _columns(stored: Table) -> Iterator[list[str]]:
    fields = {home: path for path, home in homes().items() if not home.endswith(".extra")}
    for column in stored.columns:
        path = stored.source + column.path if column.path else fields.get(f"{stored.name}.{column.name}", "")
        yield [
            code(column.name),
            _short(column.sql_type),
            "yes" if is_required(column) else "",
            "derived" if column.derived else code(path),
            text(column.doc),
        ]


def _views(connection: Connection) -> Iterator[str]:
    yield "## Views"
    docs = catalog.column_docs(connection)
    for name, view in sorted(catalog.definitions().items()):
        if view.is_view and name not in built_in().append_only:
            types = connection.execute("select name, type from pragma_table_info(?)", [name]).fetchall()
            yield f"### {name}"
            yield text(view.doc) + (f" Also stored in `parquet/{name}/`." if name in facts() else "")
            rows = ([code(column), _short(sql_type), text(docs[name][column])] for column, sql_type in types)
            yield table(["column", "type", "description"], rows)


def _macros(connection: Connection) -> Iterator[str]:
    query = "select function_name, parameters from duckdb_functions() where not internal order by all"
    calls: dict[str, list[str]] = {}
    for name, parameters in connection.execute(query).fetchall():
        calls.setdefault(name, []).append(code(f"{name}({', '.join(parameters)})"))
    yield "## Macros"
    for name, macro in sorted(catalog.definitions().items()):
        if macro.is_public and not macro.is_view and name.removesuffix("_at") not in built_in().of_kinds:
            yield f"### {name}"
            yield f"{' or '.join(calls[name])}: {text(macro.doc)}"
            if macro.column_docs:
                yield table(["column", "description"], ([code(c), text(doc)] for c, doc in macro.column_docs.items()))


def _short(sql_type: str) -> str:
    return text(sql_type.replace("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"))
