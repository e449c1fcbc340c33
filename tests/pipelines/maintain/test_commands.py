import duckdb
import pytest

from nodeledger.config import Config
from nodeledger.maintain.verify import verify
from nodeledger.warehouse.location import Warehouse
from tests.support import model
from tests.support.nodes import hour, load, node, put, rows

SECRET = "hunter2-join-token"


def _fill(warehouse):
    for at in range(4):
        old = node("old", labels={"rack": "r1", "probe": str(at)}, annotations={"x.io/token": f"{SECRET}-{at}"})
        put(warehouse, "prod", at, [old, node(f"n{at}", images=[{"names": [f"app:{at}"]}])])
    load(warehouse)
    return warehouse


@pytest.fixture
def filled(warehouse):
    return _fill(warehouse)


@pytest.mark.parametrize(
    "command",
    [
        "forget --cluster prod --at 2026-01-01T01:00:00Z",
        "retire prod",
        "prune --before 2026-01-01T02:30:00Z",
        "rename prod prod-eu",
        "scrub probe",
    ],
)
def test_a_dry_run_changes_nothing_and_tells_what_the_real_run_does(anywhere, cli, command):
    storage = Warehouse(_fill(anywhere)).storage
    before = storage.read("manifest.json"), storage.sizes("data/")
    dry = cli(*command.split(), "--dry-run", "--warehouse", anywhere)
    assert (storage.read("manifest.json"), storage.sizes("data/")) == before
    real = cli(*command.split(), "--warehouse", anywhere)
    assert (dry.exit_code, real.exit_code) == (0, 0)
    assert "nodes: " in dry.stdout
    assert dry.stdout == real.stdout
    assert storage.read("manifest.json") != before[0]
    assert verify(anywhere) == []


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (
            "forget --cluster prod --at 2026-01-01T01:10:00Z",
            1,
            "nearest are at 2026-01-01T00:00:00Z, 2026-01-01T01:00:00Z",
        ),
        ("forget --cluster prd --at now", 1, 'Did you mean "prod"?'),
        ("retire prod --at 2026-01-01T02:30:00Z", 1, "has a snapshot at 2026-01-01T03:00:00Z"),
        ("prune --before 2999-01-01", 2, "in the future"),
        ("prune --before 1d --table image", 2, 'Did you mean "images"'),
        ("prune --before 1d --table nodes", 2, "cannot be pruned alone"),
        ("rename prod prod", 1, "already has a history"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(filled, cli, command, status, message):
    before = (filled / "manifest.json").read_bytes()
    result = cli(*command.split())
    assert (result.exit_code, message in result.stderr) == (status, True), result.stderr
    assert (filled / "manifest.json").read_bytes() == before


def test_after_pruning_the_past_is_refused_and_old_nodes_are_not_births(filled, cli):
    assert cli("prune", "--before", "2026-01-01T02:30:00Z").exit_code == 0
    assert rows(filled, "select node_name, preexisting from node_lifetimes order by 1") == [
        ("n2", True),
        ("n3", False),
        ("old", True),
    ]
    assert rows(filled, "select count(*) from nodes_at('2026-01-01T02:30:00Z')") == [(2,)]
    for rest in ("", "where cluster = 'prod'", "where node_name = 'n1'", "join conditions using (node_uid)", "limit 1"):
        with pytest.raises(duckdb.Error, match="pruned before 2026-01-01T02:30:00Z"):
            rows(filled, f"from nodes_at('2026-01-01T02:00:00Z') {rest}")
    assert "was pruned" in cli("forget", "--cluster", "prod", "--at", "2026-01-01T02:00:00Z").stderr
    put(filled, "prod", 1.5, [])
    assert [reason.cause for reason in load(filled).set_aside.values()] == ["horizon"]


def test_pruning_one_table_leaves_the_others_whole(filled, cli):
    assert cli("prune", "--before", "2026-01-01T02:30:00Z", "--table", "images").exit_code == 0
    assert rows(filled, "select tag from images_history order by 1") == [("2",), ("3",)]
    assert rows(filled, "select count(*) from nodes_at('2026-01-01')") == [(2,)]
    assert "images was pruned" in cli("sql", "from images_at('2026-01-01')").stderr


@pytest.mark.parametrize(("flags", "left"), [((), []), (("--redact",), [("<redacted>", hour(0), None)])])
def test_scrub_leaves_no_byte_of_the_value_and_holds_for_later_loads(filled, cli, flags, left):
    def files_with_the_secret():
        texts = {path: duckdb.sql(f"from '{path}'").fetchall() for path in filled.rglob("*.parquet")}
        return [path for path, text in texts.items() if SECRET in repr(text)]

    assert files_with_the_secret()
    copy_before = (filled / "nodeledger.duckdb").open("rb")
    assert cli("scrub", "x.io/*", *flags).exit_code == 0
    assert files_with_the_secret() == []
    with copy_before:
        assert copy_before.read() != (filled / "nodeledger.duckdb").read_bytes()
    assert SECRET.encode() not in (filled / "nodeledger.duckdb").read_bytes()
    put(filled, "prod", 4, [node("old", annotations={"x.io/token": SECRET})])
    load(filled)
    assert rows(filled, "select value, valid_from, valid_to from annotations_history") == left


def test_scrub_joins_the_versions_that_differed_only_in_the_key(filled, cli):
    cli("scrub", "probe")
    cli("scrub", "x.io/token")
    found = rows(filled, "select labels, annotations, valid_from, valid_to from nodes_history where node_name = 'old'")
    assert found == [({"rack": "r1"}, None, hour(0), None)]


def test_scrub_reaches_a_value_that_is_not_text(warehouse, cli):
    put(warehouse, "c", 0, [node("a", labels={"pin": 1234, "rack": "r1"})])
    put(warehouse, "c", 1, [node("a", labels={"rack": "r1"})])
    load(warehouse)
    cli("scrub", "pin")
    assert rows(warehouse, "select labels, extra, valid_to from nodes_history") == [({"rack": "r1"}, None, None)]


@pytest.mark.with_facts
def test_new_rules_wait_for_rederive_which_corrects_the_past_and_starts_no_version(filled, cli, tmp_path):
    spans = "select node_name, valid_from, valid_to from nodes_history order by all"
    (tmp_path / "nodeledger.toml").write_text('[[rules]]\ncolumn = "pool"\nlabel = "rack"\n')
    put(filled, "prod", 4, [node("old", labels={"rack": "r1"})])
    assert "rederive" in cli("load").stderr
    assert rows(filled, "select distinct pool from nodes_history") == [(None,)]
    before = rows(filled, spans)
    assert "nodes: 5 rows corrected" in cli("rederive").stdout
    assert rows(filled, "select distinct pool from nodes_history where node_name = 'old'") == [("r1",)]
    assert rows(filled, spans) == before
    assert "rederive" not in cli("load").stderr
    model.assert_facts_are_current(filled)
    with duckdb.connect(filled / "nodeledger.duckdb") as copy:
        assert copy.sql("select count(*) from nodes_history where pool = 'r1'").fetchall() == [(5,)]


def test_rename_takes_along_tags_and_what_waited_under_the_old_name(filled, cli, tmp_path):
    config = tmp_path / "tags.toml"
    config.write_text('[clusters.prod]\ntags = { env = "prod" }\n')
    cli("load", "--config", config)
    put(filled, "prod", 4, [node("late")])
    assert cli("rename", "prod", "prod-eu").exit_code == 0
    assert rows(filled, "select cluster, tags, last_ok_at from clusters") == [("prod-eu", {"env": "prod"}, hour(4))]


def test_forgetting_a_retirement_brings_back_every_kind(filled, cli):
    put(filled, "prod", 3, [{"metadata": {"name": "kata"}, "handler": "kata"}], kind="RuntimeClass")
    put(filled, "prod", 3, [{"metadata": {"name": "spot"}}], kind="NodePool")
    counts = (
        "select (select count(*) from nodes), (select count(*) from runtime_classes), (select count(*) from node_pools)"
    )
    cli("retire", "prod", "--at", "2026-02-01")
    assert rows(filled, counts) == [(0, 0, 0)]
    cli("forget", "--cluster", "prod", "--at", "2026-02-01")
    assert rows(filled, counts) == [(2, 1, 1)]
    assert verify(filled) == []


@pytest.mark.parametrize("command", ["rename prod prod-eu", "forget --cluster prod --at 2026-01-01T09:00:00Z"])
def test_what_a_crash_leaves_in_the_inbox_does_not_undo_the_change(filled, cli, command):
    entry = filled / "inbox" / put(filled, "prod", 9, [node("late")]).name
    content = entry.read_bytes()
    assert cli(*command.split()).exit_code == 0
    before = rows(filled, "select cluster, node_name from nodes order by all")
    for _ in range(2):
        entry.write_bytes(content)
        assert not load(filled).loaded
    assert (rows(filled, "select cluster, node_name from nodes order by all"), entry.exists()) == (before, False)


def test_scrub_reaches_what_a_pool_declares_and_keep_lets_the_key_back(warehouse, cli, tmp_path):
    keyed = {"labels": {"token": SECRET}, "annotations": {"token": SECRET}}
    pool = {"metadata": {"name": "p"}, "spec": {"template": {"metadata": keyed}, "weight": 1}}
    put(warehouse, "c", 0, [pool], kind="NodePool")
    load(warehouse)
    assert cli("scrub", "token").exit_code == 0
    put(warehouse, "c", 1, [pool], kind="NodePool")
    load(warehouse)
    assert rows(warehouse, "select labels, extra from node_pools_history") == [(None, '{"spec":{"weight":1}}')]
    assert rows(warehouse, "from settings") == [("scrubbed", "token", "ignore")]
    put(warehouse, "c", 2, [pool], kind="NodePool")
    load(warehouse, Config(keep=["token"]))
    assert rows(warehouse, "select labels from node_pools") == [({"token": SECRET},)]


def test_a_retirement_is_neither_in_the_future_nor_repeated(filled, cli):
    assert "in the future" in cli("retire", "prod", "--at", "2999-01-01").stderr
    assert [cli("retire", "prod").exit_code for _ in range(2)] == [0, 1]
