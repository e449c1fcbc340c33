"""Iceberg tables, read back with PyIceberg from a SQL catalog."""

import socket
import subprocess
import sys
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import nodeledger
from nodeledger.config import NO_CONFIG, read_config
from nodeledger.publish import iceberg
from nodeledger.registry import built_in
from nodeledger.tables import TABLES
from nodeledger.times import now
from nodeledger.warehouse import transaction
from nodeledger.warehouse.facts import facts
from nodeledger.warehouse.location import Warehouse
from tests.support.columns import without_column
from tests.support.events import event
from tests.support.iceberg import Lake
from tests.support.nodes import hour, load, node, put
from tests.support.services import free_port

SECRET = "hunter2"


def snapshot(warehouse, at):
    put(warehouse, "prod", at, [node("a", labels={"token": f"{SECRET}-{at}"}, images=[{"names": ["app:1"]}])])


def much_later(monkeypatch, hours):
    """Past the hour for which the warehouse keeps a replaced file for its own readers."""
    monkeypatch.setattr(transaction, "now", lambda: now() + timedelta(hours=hours))


def holders(*folders):
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    return [file for file in files if SECRET.encode() in file.read_bytes()]


def write_config(lake, **changed):
    properties = ", ".join(f'{key} = "{value}"' for key, value in (lake.properties | changed).items())
    text = f'duckdb = "none"\n[iceberg]\ntimeout = 120\ncatalog = {{ name = "lake", {properties} }}\n'
    Path("nodeledger.toml").write_text(text)


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")


@pytest.mark.slow
def test_every_table_is_published_with_its_comments(cli, warehouse, lake):
    write_config(lake, uri="sqlite:///lake/catalog.db")
    for at in (0, 1):
        snapshot(warehouse, at)
    put(warehouse, "prod", 1, [event("a", "Rebooted", 1)], kind="Event")
    assert "warning" not in cli("load").stderr
    names = {name.removesuffix("_history") for _, name in lake.catalog().list_tables("nodeledger")}
    assert names == {*built_in().public, *facts()}
    lake.assert_shows(warehouse)
    nodes = lake.table("nodes_history")
    assert [field.doc for field in nodes.schema().fields] == [column.doc for column in TABLES["nodes"].columns]
    assert nodes.properties["comment"].startswith(TABLES["nodes"].doc)
    assert all(field.doc for name in facts() for field in lake.table(name).schema().fields)
    assert len(nodes.scan(row_filter="valid_to is null").plan_files()) == 1
    assert list(lake.folder.rglob("*.parquet")) == []
    assert "behind" not in cli("status").stderr


@pytest.mark.slow
def test_late_data_corrections_compaction_and_a_new_column_show(warehouse, lake):
    config, shown = lake.config(), ("nodes_history", "labels_history", "snapshots", "node_lifetimes")
    with without_column({"nodes": "machine_id"}):
        snapshot(warehouse, 0)
        load(warehouse, config)
    spans = set()
    for at in (30, 60, 10):
        snapshot(warehouse, at)
        assert load(warehouse, config).warnings == []
        lake.assert_shows(warehouse, *shown)
        spans |= {file.span for file in Warehouse(warehouse).manifest().files["labels"]}
    assert "day" in spans
    for correct in (
        lambda: nodeledger.forget(warehouse, "prod", hour(10), config),
        lambda: nodeledger.prune(warehouse, hour(40), config=config),
        lambda: nodeledger.prune(warehouse, config=config, undo=True),
    ):
        assert correct().warnings == []
        lake.assert_shows(warehouse, *shown)
    table = lake.table("nodes_history")
    counts = [table.scan(snapshot_id=each.snapshot_id).to_arrow().num_rows for each in table.snapshots()]
    assert counts == [1, 2, 3, 4, 3, 2, 3]


@pytest.mark.slow
def test_no_file_goes_while_a_snapshot_names_it_and_old_snapshots_expire(cli, warehouse, lake, monkeypatch):
    for at in (0, 1, 2):
        snapshot(warehouse, at)
        load(warehouse, lake.config())
    table = lake.table("nodes_history")
    table.manage_snapshots().create_tag(table.snapshots()[0].snapshot_id, "audit").commit()
    named = lake.named_files("nodes_history")
    for at in (3, 4):
        much_later(monkeypatch, 2 * at)
        snapshot(warehouse, at)
        assert "behind" in load(warehouse, NO_CONFIG).warnings[0]
    assert all(file.exists() for file in named)
    assert "behind" in cli("status").stderr

    monkeypatch.setattr(iceberg, "now", lambda: now() + timedelta(hours=2))
    assert load(warehouse, lake.config()).warnings == []
    lake.assert_shows(warehouse, "nodes_history")
    table, left = lake.table("nodes_history"), lake.named_files("nodes_history")
    newest = Warehouse(warehouse).manifest().generation
    assert [int(each.summary["nodeledger.commit"]) for each in table.snapshots()] == [1, newest]
    assert all(file.exists() for file in left)
    assert named - left and not any(file.exists() for file in named - left)
    needed = {each.manifest_list for each in table.snapshots()}
    needed |= {manifest.manifest_path for each in table.snapshots() for manifest in each.manifests(table.io)}
    assert {f"file://{file}" for file in lake.folder.glob("**/nodes_history/metadata/*.avro")} == needed


@pytest.mark.slow
def test_scrub_exits_3_while_the_catalog_is_down_and_the_next_load_finishes_it(cli, warehouse, lake):
    for at in (0, 1):
        snapshot(warehouse, at)
        load(warehouse, lake.config())
    table = lake.table("labels_history")
    table.manage_snapshots().create_tag(table.snapshots()[0].snapshot_id, "audit").commit()
    named = lake.named_files("labels_history")
    assert cli("scrub", "token").exit_code == 3
    write_config(lake, uri=f"http://127.0.0.1:{free_port()}")
    result = cli("scrub", "token")
    assert (result.exit_code, "Connection refused" in result.stderr) == (3, True)
    assert all(file.exists() for file in named)

    write_config(lake)
    assert "warning" not in cli("load").stderr
    assert not any(file.exists() for file in named)
    assert {file.name for file in warehouse.glob("iceberg/*/*")} <= {file.name for file in warehouse.glob("data/*/*")}
    assert [len(lake.table(name).snapshots()) for name in ("labels_history", "nodes_history")] == [0, 1]
    lake.assert_shows(warehouse, "labels_history", "nodes_history")
    assert holders(lake.folder, warehouse) == []
    assert cli("scrub", "token").exit_code == 0


@pytest.mark.slow
def test_tables_of_another_warehouse_are_left_alone(warehouse, tmp_path, lake):
    for at, folder in enumerate((warehouse, tmp_path / "other")):
        snapshot(folder, at)
        warnings = load(folder, lake.config()).warnings
    assert "left alone" in warnings[0]
    lake.assert_shows(warehouse, "nodes_history")


def test_a_warehouse_in_a_bucket_is_published_by_its_own_urls(s3_warehouse, s3_endpoint, tmp_path):
    lake = Lake(
        tmp_path / "lake", warehouse=f"{s3_warehouse}-lake", **{"s3.endpoint": s3_endpoint, "s3.region": "us-east-1"}
    )
    for at in (0, 1):
        snapshot(s3_warehouse, at)
        assert load(s3_warehouse, lake.config(expire_after="1s")).warnings == []
    lake.assert_shows(s3_warehouse, "nodes_history", "resources_history")


def test_a_catalog_that_hangs_fails_no_load_and_keeps_no_file(cli, warehouse, lake):
    snapshot(warehouse, 0)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        config = lake.config(catalog={"uri": f"http://127.0.0.1:{silent.getsockname()[1]}"}, timeout=1)
        result = load(warehouse, config)
    assert len(result.loaded) == 1
    assert "no answer within 1 s" in result.warnings[0]
    assert list(warehouse.glob("status/iceberg/*.json")) == []
    status = cli("status", "-o", "prometheus")
    assert (status.exit_code, "behind" in status.stderr) == (0, True)
    assert "\nnodeledger_iceberg_behind 1\n" in status.stdout


def test_the_catalogs_secrets_reach_no_file_or_message(cli, warehouse, lake):
    class Quoting(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(401, self.headers["Authorization"])

        def log_message(self, *_):
            """The server's own log would quote the token on this process's stderr."""

    put(warehouse, "prod", 0, [node("a")])
    with HTTPServer(("127.0.0.1", 0), Quoting) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        write_config(lake, uri=f"http://127.0.0.1:{server.server_port}", token=SECRET)
        results = [cli("load"), cli("status")]
        server.shutdown()
    for result in results:
        assert (result.exit_code, "HTTP 401" in result.stderr, SECRET in result.output) == (0, True, False)
    assert holders(warehouse) == []
    assert SECRET not in repr(read_config())


def test_nothing_of_iceberg_is_imported_unless_it_is_configured(warehouse):
    snapshot(warehouse, 0)
    program = "import sys, nodeledger; nodeledger.load_inbox(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "nodeledger.load.commit" in modules
    assert "pyiceberg" not in modules and "publish.iceberg" not in modules
