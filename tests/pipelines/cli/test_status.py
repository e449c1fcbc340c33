import json
import re
import shutil
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest

from nodeledger.config import Config, Sync
from nodeledger.times import now
from nodeledger.warehouse import synced
from nodeledger.warehouse.location import Warehouse
from tests.support import nodes
from tests.support.nodes import node, put

ALERTS = Path(__file__).parents[3] / "deploy/prometheus/alerts.yaml"
ODD = 'arn:"a"\\b\n\x1b[31mé'
DOWN = {"status": "failed", "error_class": "connection", "error": "no route."}


def ago(minutes):
    return now() - timedelta(minutes=minutes)


def load(warehouse):
    nodes.load(warehouse, Config(duckdb="none", stale_after="1h"))


def clusters(cli):
    return {row["cluster"]: row for row in json.loads(cli("status", "-o", "json").stdout)}


def samples(cli):
    lines = cli("status", "-o", "prometheus").stdout.split("\n")[:-1]
    return {name: float(value) for name, _, value in (line.rpartition(" ") for line in lines if line[0] != "#")}


@pytest.mark.with_facts
def test_each_cluster_has_its_state_age_and_last_error(cli, warehouse):
    for cluster, minutes in (("fine", 5), ("failing", 20), ("old", 120), ("gone", 120)):
        put(warehouse, cluster, ago(minutes), [node("a"), node("b")])
    for cluster in ("failing", "unreached"):
        put(warehouse, cluster, ago(2), **DOWN)
    put(warehouse, "fine", ago(1), kind="RuntimeClass", **DOWN)
    put(warehouse, "gone", ago(60), status="retired")
    load(warehouse)
    assert {name: (row["state"], row["nodes"], row["last_error"]) for name, row in clusters(cli).items()} == {
        "failing": ("failing", 2, "no route."),
        "fine": ("ok", 2, None),
        "gone": ("retired", 0, None),
        "old": ("stale", 2, None),
        "unreached": ("never_seen", None, "no route."),
    }
    result = cli("status")
    assert re.search(r"^failing .* 2\dm.* \dm\w* ago: no route\.$", result.stdout, re.MULTILINE)
    assert (result.exit_code, result.stderr) == (0, "There are no new snapshots to load.\n")
    result = cli("status", "--max-age", "30m", "-o", "csv")
    assert (result.exit_code, re.findall(r"error: (\w+):", result.stderr)) == (1, ["old", "unreached"])
    assert not any("gone" in name for name in samples(cli))


@pytest.mark.with_facts
def test_only_loaded_data_satisfies_max_age(cli, warehouse):
    moment = ago(3)
    for kind in ("Node", "RuntimeClass"):
        put(warehouse, "c", moment, kind=kind)
    put(warehouse, "down", moment, **DOWN)
    assert {name: (row["waiting"], row["last_error"]) for name, row in clusters(cli).items()} == {
        "c": (1, None),
        "down": (1, "no route."),
    }
    put(warehouse, "down", ago(1))
    result = cli("status", "--max-age", "1h")
    assert (result.exit_code, result.stderr.count('Run "nodeledger load"')) == (1, 3)
    assert samples(cli)["nodeledger_inbox_oldest_timestamp_seconds"] == moment.timestamp()
    load(warehouse)
    result = cli("status", "--max-age", "1h", "-o", "json")
    assert (result.exit_code, result.stderr) == (0, "")


def test_a_warehouse_of_retired_clusters_is_not_fresh(cli, warehouse):
    put(warehouse, "c", ago(2), [node("a")])
    put(warehouse, "c", ago(1), status="retired")
    load(warehouse)
    assert cli("status", "--max-age", "1h").exit_code == 1


def test_what_was_set_aside_is_counted_with_its_reason(cli, warehouse):
    put(warehouse, "c", 0, [node("a")])
    put(warehouse, "c", 0, [node("b")])
    (warehouse / "inbox/damaged.zip").write_bytes(b"PK")
    assert samples(cli)["nodeledger_inbox_waiting_snapshots"] == 2
    load(warehouse)
    assert "forget" in clusters(cli)["c"]["set_aside_reasons"][0]
    assert samples(cli)["nodeledger_inbox_set_aside_snapshots"] == 2
    assert "damaged.zip" in cli("status").stderr


def test_a_missing_warehouse_is_one_message(cli, warehouse):
    result = cli("status", "-o", "prometheus")
    assert (result.exit_code, result.stdout, warehouse.exists()) == (1, "", False)
    assert "there is no warehouse here" in result.stderr


def test_metrics_are_timestamps_and_hold_all_that_the_alerts_use(cli, warehouse):
    put(warehouse, ODD, 0, [node("a")])
    load(warehouse)
    assert not [name for name in samples(cli) if "check" in name or "notify" in name]
    cli("check", "not_observed")
    Path("nodeledger.toml").write_text("[sync]")
    synced.record(Warehouse(warehouse).storage, Sync(), Warehouse(warehouse).manifest(), None)
    found, labels = samples(cli), '{cluster="arn:\\"a\\"\\\\b\\n\x1b[31mé"}'
    assert found[f"nodeledger_cluster_last_success_timestamp_seconds{labels}"] == nodes.START.timestamp()
    assert found[f"nodeledger_cluster_stale_timestamp_seconds{labels}"] == nodes.hour(1).timestamp()
    assert set(re.findall(r"nodeledger_\w+", ALERTS.read_text())) <= {name.partition("{")[0] for name in found}
    assert "\x1b" not in cli("status").stdout


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on PATH: install Prometheus")
def test_promtool_accepts_the_metrics(cli, warehouse):
    put(warehouse, ODD, 0, [node("a")])
    load(warehouse)
    cli("check", "not_observed")
    metrics = cli("status", "-o", "prometheus").stdout_bytes
    subprocess.run(["promtool", "check", "metrics"], input=metrics, check=True)


def test_a_cluster_that_only_the_inbox_knows_has_an_unknown_size(cli, warehouse):
    put(warehouse, "new", ago(1), **DOWN)
    assert clusters(cli)["new"]["nodes"] is None
    assert re.search(r"^new +never_seen +unknown +1 ", cli("status").stdout, re.MULTILINE)
    assert not any(name.startswith("nodeledger_cluster_nodes") for name in samples(cli))


def test_an_inbox_that_cannot_be_read_is_not_counted_as_empty(cli, warehouse, monkeypatch):
    put(warehouse, "c", ago(1), [node("a")])
    load(warehouse)
    assert [value for name, value in samples(cli).items() if "inbox" in name] == [0, 0, 0]
    monkeypatch.setattr("os.access", lambda path, mode: Path(path).name != "inbox")  # No mode keeps root out.
    assert [name for name in samples(cli) if "inbox" in name] == []
    assert [clusters(cli)["c"][name] for name in ("nodes", "waiting", "set_aside")] == [1, None, None]
