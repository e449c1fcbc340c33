"""What is particular to object storage. The other storage tests run on it through the `anywhere` fixture."""

import io
import json

import duckdb
import pyarrow.parquet as pq

from nodeledger.config import Config
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.s3 import S3Storage
from tests.support import s3
from tests.support.nodes import load, node, put, rows


def test_a_loader_that_is_overtaken_starts_again(s3_warehouse, monkeypatch):
    put(s3_warehouse, "slow", 0, [node("a")])
    real = S3Storage.replace_manifest

    def overtaken(*arguments):
        monkeypatch.setattr(S3Storage, "replace_manifest", real)
        put(s3_warehouse, "quick", 0, [node("b")])
        load(s3_warehouse)
        put(s3_warehouse, "slow", 1, [])
        real(*arguments)

    monkeypatch.setattr(S3Storage, "replace_manifest", overtaken)
    load(s3_warehouse)
    assert rows(s3_warehouse, "select node_name, valid_to is null from nodes_history order by 1") == [
        ("a", False),
        ("b", True),
    ]


def test_a_query_fetches_only_the_files_that_it_needs(s3_warehouse, monkeypatch):
    for at in (0, 1, 800, 1600):
        put(s3_warehouse, "c", at, [node(f"n{at}", images=[{"names": ["app:1"]}])])
    load(s3_warehouse)
    fetched, real = set(), S3Storage.size
    monkeypatch.setattr(S3Storage, "size", lambda self, name: fetched.add(name.rsplit("-", 2)[0]) or real(self, name))
    assert rows(s3_warehouse, "select node_name from nodes") == [("n1600",)]
    assert fetched == {"data/nodes/current"}
    assert rows(s3_warehouse, "select node_name from nodes_at('2026-03-01')") == [("n800",)]
    assert fetched == {"data/nodes/current", "data/nodes/2026-03-08"}


def test_commands_need_no_disk_and_the_duckdb_file_is_off_unless_named(s3_warehouse, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("NODELEDGER_WAREHOUSE", s3_warehouse)
    listing = json.dumps({"kind": "NodeList", "items": [node("a")]})
    assert cli("import", "-", "--cluster", "c", input=listing).exit_code == 0
    for command in (
        "status",
        "get nodes -o yaml",
        "diff --from 2026-01-01",
        "node a",
        "verify",
        "rederive",
        "schema coverage",
    ):
        assert cli(*command.split()).exit_code == 0, command
    assert list(tmp_path.iterdir()) == []
    storage = Warehouse(s3_warehouse).storage
    [name] = storage.sizes("parquet/nodes/")
    assert pq.read_table(io.BytesIO(storage.read(name)))["node_name"].to_pylist() == ["a"]
    load(s3_warehouse, Config(duckdb_path=str(tmp_path / "local.duckdb")))
    with duckdb.connect(tmp_path / "local.duckdb") as copy:
        assert copy.sql("select node_name from nodes").fetchall() == [("a",)]


def test_a_profile_is_read_from_the_aws_files(s3_warehouse, s3_endpoint, tmp_path, monkeypatch):
    profile = f"[profile fleet]\nregion=us-east-1\nendpoint_url={s3_endpoint}\n"
    (tmp_path / "aws").write_text(f"{profile}aws_access_key_id={s3.KEY}\naws_secret_access_key={s3.SECRET}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws"))
    monkeypatch.setenv("AWS_PROFILE", "fleet")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    put(s3_warehouse, "c", 0, [node("a")])
    assert len(Warehouse(s3_warehouse).inbox.waiting()) == 1


def test_a_wrong_key_and_a_missing_warehouse_each_get_one_message(s3_warehouse, cli, monkeypatch):
    assert "there is no warehouse here" in cli("sql", "select 1", "--warehouse", s3_warehouse).stderr
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    result = cli("sql", "select 1", "--warehouse", s3_warehouse)
    assert (result.exit_code, "403" in result.stderr, "wrong-secret" in result.stderr) == (1, True, False)
    assert len(result.stderr.splitlines()) == 1
