import json

from nodeledger.apischema.coverage import homes, leaves
from nodeledger.apischema.history import catalog
from nodeledger.tables import TABLES
from tests.support.nodes import load, node, put, rows

SAMPLES = {"string": "text", "integer": 7, "boolean": True, "date-time": "2026-01-01T00:00:00Z"}


def every_field(path=""):
    """A value for a path of the catalog, with every field below it from any version."""
    kind = next(iter(catalog().fields[path].values())).type if path else "object"
    container, _, inner = kind.rpartition(" of ")
    below = {name.rpartition(".")[2]: name for name in catalog().fields if name.rpartition(".")[0] == path}
    value = SAMPLES.get(inner) or {key: every_field(name) for key, name in below.items()}
    return {"array": [value], "map": {"key": value}, "": value}[container]


def test_every_field_of_the_catalog_has_a_stated_home_and_no_other_field_does():
    assert set(leaves()) ^ set(homes()) == set(), (
        "state each one's home in schemas/node_homes.toml, or give it a column"
    )


def test_each_field_is_found_in_its_stated_home(cli, warehouse):
    document = every_field() | {"apiVersion": "v1", "kind": "Node"}
    document["metadata"]["uid"] = "not-its-name"
    put(warehouse, "c", 0, [document])
    load(warehouse)
    seen = json.loads(cli("schema", "coverage", "--seen", "-o", "json").stdout)
    assert {row["path"]: row["home"] for row in seen} == {p: h for p, h in homes().items() if h.endswith(".extra")}
    columns = [home.split(".") for home in homes().values() if "." in home and not home.endswith(".extra")]
    tables = {table for table, _ in columns}
    stored = {
        table: dict(zip(TABLES[table].names, rows(warehouse, f"from {table}")[0], strict=True)) for table in tables
    }
    assert [(table, column) for table, column in columns if not stored[table][column]] == []


def test_fields_of_the_users_own_nodes_are_counted_by_node_and_unknown_ones_are_marked(cli, warehouse):
    odd = {
        "spec": {"taints": [{"key": "k", "ttl": 5}], "unschedulable": False},
        "vendor": {"rack": 1},
        "phase": "Running",
    }
    put(warehouse, "c", 0, [node("a", **odd), node("b", phase="Running")])
    put(warehouse, "c", 1, [node("b", phase="Terminated", spec={"podCIDR": "10.0.0.0/24"})])
    load(warehouse)
    assert [tuple(row.values()) for row in json.loads(cli("schema", "coverage", "--seen", "-o", "json").stdout)] == [
        (".status.phase", "nodes.extra", True, 2),
        (".spec.taints.ttl", "taints.extra", False, 1),
        (".status.vendor", "nodes.extra", False, 1),
    ]


def test_with_no_warehouse_the_catalog_is_shown_unless_one_was_named(cli, warehouse):
    shown = json.loads(cli("schema", "coverage", "-o", "json").stdout)
    assert {"path": ".spec.podCIDRs", "home": "nodes.pod_cidrs", "in_catalog": True, "nodes_in_extra": None} in shown
    assert cli("schema", "coverage", "--warehouse", "typo").exit_code == 1
    assert not warehouse.exists()
