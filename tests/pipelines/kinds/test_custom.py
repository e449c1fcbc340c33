"""Kinds from the config."""

import json
import re
import shutil
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import msgspec
import pytest

import nodeledger
from nodeledger.config import NO_CONFIG, read_config
from nodeledger.custom_kinds import RESERVED_COLUMNS, SQL_NAME, taken_names
from nodeledger.errors import IncompleteAnswerWarning
from nodeledger.warehouse import catalog
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.location import Warehouse
from tests.support.custom import NODE_NAME, WATTS, declare, save, slot
from tests.support.iceberg import Lake
from tests.support.nodes import hour, load, node, prepare_each, put, rows

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
NO_COPY = 'duckdb = "none"'
SPANS = "select name, watts, hour(valid_from), hour(valid_to) from rackslots_history order by all"
CONDITIONS = [{"type": "Cooled", "status": "False"}, {"type": "Ready", "status": "True", "message": "hunter2"}]


def collect(config, at, documents, cluster="prod"):
    """As a collector with a config of its own."""
    settings = read_config(config)
    kept = [settings.registry.kinds["RackSlot"].extract(msgspec.Raw(json.dumps(each))) for each in documents]
    Warehouse().admit(settings).put(Attempt(cluster, "RackSlot", hour(at)), kept)


def value_of(path, kind, document):
    config = declare(f"x = {{ path = {json.dumps(path)}, type = '{kind}' }}")
    return nodeledger.to_tables([document], kind="RackSlot", config=config)["rackslots"]["x"][0].as_py()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (".spec.node", "a"),
        ("spec.node", "a"),
        ("{.spec.node}", "a"),
        ('.status.conditions[?(@.type=="Ready")].status', "True"),
        (".status.conditions[?(@.type == 'Cooled')].status", "False"),
        (".status.conditions[type=Ready].status", "True"),
        (".status.conditions[type=Powered].status", None),
        (".status.conditions[0].type", "Cooled"),
        (".status.conditions[-1:].type", "Ready"),
        (".status.conditions[2].type", None),
        ('.metadata.labels["dc.example.org/rack"]', "r7"),
        (".metadata.labels['dc.example.org/rack']", "r7"),
        (".metadata.labels[dc.example.org/rack]", "r7"),
        (r".metadata.labels.dc\.example\.org/rack", "r7"),
        (".metadata.labels.dc.example.org/rack", "r7"),
        (".spec.node.deeper", None),
    ],
)
def test_a_path_picks_one_value_and_nothing_else_is_extracted(path, expected):
    document = slot("s", labels={"dc.example.org/rack": "r7", "other": "hunter2"}, conditions=CONDITIONS)
    assert value_of(path, "text", document) == expected
    assert b"hunter2" not in bytes(read_config().registry.kinds["RackSlot"].extract(msgspec.Raw(json.dumps(document))))


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        ("text", 7, "7"),
        ("int", "42", 42),
        ("int", 5e6, 5_000_000),
        ("int", 0, 0),
        ("float", 2, 2.0),
        ("float", "0.5", 0.5),
        ("bool", False, False),
        ("bool", "True", True),
        ("bool", "Unknown", None),
        ("timestamp", "2026-01-01T02:00:00+01:00", datetime(2026, 1, 1, 1, tzinfo=UTC)),
        ("quantity", "1500m", Decimal("1.5")),
        ("quantity", "2Ki", Decimal(2048)),
        ("json", {"b": [1], "a": None}, '{"a":null,"b":[1]}'),
    ],
)
@pytest.mark.filterwarnings("error")
def test_each_type(kind, given, expected):
    assert value_of(".status.power.watts", kind, slot("s", watts=given)) == expected


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        *[("int", each) for each in ("hunter2", 1.5, True, 2**63, "1_0", "inf")],
        *[("float", "NaN"), ("float", 10**400), ("bool", 1), ("timestamp", 5), ("quantity", "2 GB")],
        *[("text", {"password": "hunter2"}), ("text", ["hunter2"])],
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_value_of_the_wrong_type_is_null_with_a_warning_that_does_not_quote_it(kind, given):
    with pytest.warns(IncompleteAnswerWarning, match="the column x of rackslots is NULL") as said:
        assert value_of(".status.power.watts", kind, slot("s", watts=given)) is None
    assert "hunter2" not in str(said[0].message)


@pytest.mark.parametrize(
    ("settings", "column", "message"),
    [
        ({"name": "Secret", "group": "", "plural": "secrets"}, WATTS, "Secrets and ConfigMaps are refused"),
        ({"group": "", "plural": "configmaps"}, WATTS, "Secrets and ConfigMaps are refused"),
        ({"kind": "Secret"}, WATTS, "Secrets and ConfigMaps are refused"),
        ({"plural": "x/../secrets"}, WATTS, "its plural cannot be"),
        ({"group": "*"}, WATTS, "its group cannot be"),
        ({"name": "Machine"}, WATTS, 'name = "MyMachine" and kind = "Machine"'),
        ({"plural": "nodes"}, WATTS, 'table = "my_nodes"'),
        ({"table": "requests"}, WATTS, '"requests_at" is taken'),
        ({"table": "order"}, WATTS, '"order" is taken'),
        ({"group": "", "plural": "pods", "table": "mine"}, WATTS, "the kind Pod, which is built in"),
        ({"colums": 1}, WATTS, 'Did you mean "columns"'),
        ({}, 'uid = ".a"', "object_uid"),
        ({}, '"a b" = ".a"', "lower-case letters"),
        ({}, 'a = { path = ".a", type = "integer" }', 'Known: "bool"'),
        ({}, 'a = { path = ".a", typ = "int" }', 'Did you mean "type"'),
        ({}, 'a = ".a[*].b"', 'cannot be read at "[*].b"'),
        ({}, 'a = "."', "cannot be read"),
    ],
)
def test_a_declaration_is_refused_with_the_way_out(cli, settings, column, message):
    declare(column, **settings)
    result = cli("schema", "rbac")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_no_custom_table_can_have_a_name_of_the_catalog():
    assert catalog.names() - taken_names() == set()


def test_a_history_goes_through_every_command_with_no_config(warehouse, run):
    declare(NODE_NAME, WATTS, 'rack = ".metadata.labels.rack"', 'tags = { path = ".metadata.labels", type = "json" }')
    labels = {"rack": "r7", "row": "2"}
    saved = {
        1: [slot("s1", labels=labels), slot("s2", "b")],
        2: [slot("s1", watts=350, labels=labels), slot("s2", "b", watts="lots")],
        3: [slot("s1", "b", 350, labels)],
    }
    said = {at: run(*save([node("a"), node("b"), *saved[at]], at)).stderr for at in (3, 1, 2)}
    assert [at for at in said if 'watts of rackslots is NULL where the value is no "int"' in said[at]] == [2]
    assert "resources: [rackslots]" in run("schema", "rbac").stdout
    Path("nodeledger.toml").unlink()

    history = [("s1", 300, 1, 2), ("s1", 350, 2, 3), ("s1", 350, 3, None), ("s2", 300, 1, 2), ("s2", None, 2, 3)]
    assert rows(warehouse, SPANS) == history
    assert rows(warehouse, "select sum(watts) from rackslots_at(?)", [hour(1)]) == [(600,)]
    [story] = json.loads(run("node", "a", "-o", "json").stdout)
    assert [list(each.values())[1:] for each in story["events"] if each["event"].startswith("object")] == [
        ["object_linked", "RackSlot s1", None, 'watts=300, rack=r7, tags={"rack":"r7","row":"2"}'],
        ["object_changed", "RackSlot s1: watts", "300", "350"],
        ["object_unlinked", "RackSlot s1", None, None],
    ]
    assert json.loads(run("get", "rackslots", "s1", "-o", "json").stdout) == {
        "apiVersion": "dc.example.org/v2",
        "kind": "RackSlot",
        "metadata": {"name": "s1", "labels": labels},
        "spec": {"node": "b"},
        "status": {"power": {"watts": 350}},
    }
    assert ".status.power.watts" in run("diff", "--from", hour(1).isoformat(), "--to", hour(2).isoformat()).stdout
    assert "### rackslots" in run("schema", "docs").stdout
    run("schema", "export", "out")
    assert "name: rackslots_history" in Path("out/sources.yml").read_text()

    [(commit,)] = nodeledger.changes("rackslots", 0).max("commit").fetchall()
    run("forget", "--cluster", "prod", "--at", hour(2).isoformat())
    assert rows(warehouse, SPANS) == [("s1", 300, 1, 3), ("s1", 350, 3, None), ("s2", 300, 1, 3)]
    changed = nodeledger.changes("rackslots", commit).select("change, hour(valid_from)").fetchall()
    assert sorted(changed) == [("delete", 2), ("delete", 2), ("upsert", 1), ("upsert", 1)]
    run("scrub", "rack")
    run("forget", "--undo")
    assert rows(warehouse, SPANS) == history
    assert rows(warehouse, "select distinct rack, tags from rackslots_history where name = 's1'") == [
        (None, '{"row":"2"}')
    ]
    Path("nodeledger.toml").write_text("timeout = 5")
    run("rename", "prod", "live")
    run("prune", "--before", hour(2.5).isoformat(), "--table", "rackslots")
    run("retire", "live", "--at", hour(4).isoformat())
    run("verify")
    with duckdb.connect(warehouse / "nodeledger.duckdb", read_only=True) as copy:
        assert copy.sql("select cluster, count(valid_to) from rackslots_history group by all").fetchall() == [
            ("live", 3)
        ]
    assert not [path for path in warehouse.rglob("*.parquet") if "hunter2" in str(duckdb.read_parquet(str(path)))]


def test_columns_come_and_go_and_nothing_is_deleted(warehouse, cli, run):
    lake = Lake(warehouse.with_name("lake"))
    declare(NODE_NAME, before=NO_COPY)
    run(*save([slot("s")], 1))
    load(warehouse, lake.config())
    declare(WATTS, NODE_NAME, 'host = ".spec.node"', before=NO_COPY)
    assert run("sql", "select watts, host from rackslots", "-o", "csv").stdout.split() == ["watts,host", ","]
    run(*save([slot("s")], 2))
    declare('node_name = ".spec.moved"', before=NO_COPY, version="v3")
    run(*save([slot("s", spec={"moved": "z"})], 3))
    history = [("a", None, None), ("a", 300, "a"), ("z", None, None)]
    query = "select node_name, watts, host from rackslots_history order by valid_from"
    assert rows(warehouse, query) == history
    load(warehouse, lake.config())
    lake.assert_shows(warehouse, "rackslots_history")

    for columns, settings, way_out in (
        (['watts = ".status.power.watts"'], {}, "give the column a new name"),
        ([], {"name": "Slot"}, 'name = "RackSlot" to go on'),
        ([], {"group": "other.example.org"}, 'name = "NewRackSlot"'),
    ):
        declare(*columns, **settings)
        for command in (save([slot("s")], 4), ["load"]):
            result = cli(*command)
            assert (result.exit_code, way_out in result.stderr) == (2, True), result.stderr
        run("sql", query)
    assert (rows(warehouse, query), nodeledger.verify(warehouse)) == (history, [])


def test_a_loader_needs_no_config_and_sets_aside_what_conflicts(warehouse):
    collect(declare(NODE_NAME, path="a.toml"), 1, [slot("s")], "a")
    collect(declare(NODE_NAME, WATTS, path="b.toml"), 2, [slot("s")], "b")
    collect(declare('watts = ".status.power.watts"', path="c.toml"), 3, [slot("s")], "c")
    prepare_each(warehouse)
    [reason] = load(warehouse).set_aside.values()
    assert re.match('c: the RackSlot snapshot .* watts is stored as "int"', reason.message)
    query = "select cluster, watts from rackslots order by all"
    with duckdb.connect(warehouse / "nodeledger.duckdb", read_only=True) as copy:
        assert copy.sql(query).fetchall() == [("a", None), ("b", 300)]

    collect("a.toml", 4, [slot("s", "z")], "a")
    collect("b.toml", 4, [slot("s", watts=1)], "b")
    assert len(prepare_each(warehouse)) == 2
    assert any((warehouse / "prepared").glob("*.parquet"))
    assert len(load(warehouse, NO_CONFIG).loaded) == 2
    assert rows(warehouse, query) == [("a", None), ("b", 1)]


@pytest.mark.with_facts
def test_repair_from_a_manifest_that_is_older_than_the_kind_keeps_its_rows(warehouse, run):
    put(warehouse, "prod", 0, [node("a")])
    load(warehouse)
    old = (warehouse / "manifest.json").read_bytes()
    collect(declare(path="a.toml"), 1, [slot("s")])
    load(warehouse)
    (warehouse / "manifest.json").write_bytes(old)
    shutil.rmtree(warehouse / "manifests")
    assert "those of parquet/" in run("repair").stdout
    [damaged] = (warehouse / "data/rackslots").glob("current-*")
    damaged.write_bytes(b"")
    run("repair")
    assert rows(warehouse, SPANS) == [("s", 300, 1, None)]


def test_the_redact_lists_reach_a_column_before_the_inbox(warehouse):
    columns = ('owner = ".metadata.labels.owner"', 'notes = { path = ".metadata.annotations", type = "json" }')
    document = slot("s", labels={"owner": "hunter2"})
    document["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}
    collect(declare(*columns, before='redact_labels = ["owner"]'), 1, [document])
    inbox = Warehouse(warehouse).inbox
    [stored] = inbox.documents(*inbox.waiting())
    assert (b"hunter2" in stored, stored.count(b"<redacted>")) == (False, 2)


def test_a_column_may_have_any_name_that_the_loads_own_sql_uses(warehouse, run):
    sources = [
        *ROOT.glob("sql/load/**/*.sql"),
        *ROOT.glob("sql/templates/*.sql"),
        *(ROOT / "sql/commands" / name for name in ("changes.sql", "diff/documents.sql")),
        *(ROOT / "pipelines/nodeledger/load" / name for name in ("merge.py", "segments.py", "states.py")),
    ]
    words = {word for path in sources for word in re.findall(r"(?:\bas |\w\.)(\w+)", path.read_text())}
    keywords = {"order", "group", "end", "weight", "kind", "position", "status", "labels", "key", "r", "this", "file"}
    names = sorted(set(filter(SQL_NAME.fullmatch, words | keywords)) - set(RESERVED_COLUMNS))
    declare(*(f'{name} = ".spec.node"' for name in names))
    for at, on in ((3, "c"), (1, "a"), (2, "b")):
        run(*save([node("a"), slot("s", on)], at))
    [(commit,)] = nodeledger.changes("rackslots", 0).max("commit").fetchall()
    run("forget", "--cluster", "prod", "--at", hour(2).isoformat())
    assert len(nodeledger.changes("rackslots", commit)) == 2
    for command in ("forget --undo", "rename prod live", "node a", "get rackslots", "get rackslots -o json", "verify"):
        run(*command.split())
    run("prune", "--before", hour(2.5).isoformat())
    run("retire", "live", "--at", hour(4).isoformat())
    query = "select * exclude (cluster, uid, name, valid_from, valid_to) from rackslots_at(?)"
    assert [rows(warehouse, query, [hour(at)]) for at in (2.5, 3, 4)] == [[(on,) * len(names)] for on in "bc"] + [[]]


def test_two_warehouses_in_one_process_have_kinds_of_their_own(tmp_path):
    for folder, kind in (("one", "int"), ("two", "text")):
        config = declare(f"watts = {{ path = '.status.power.watts', type = '{kind}' }}", before=NO_COPY, path="a.toml")
        nodeledger.import_files(save([slot("s")], 1)[1], "prod", folder, at=hour(1), config=config)
    assert [rows(folder, "select watts from rackslots") for folder in ("one", "two")] == [[(300,)], [("300",)]]
