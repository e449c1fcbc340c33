"""report --evidence."""

import csv
import hashlib
import json
from pathlib import Path

import pytest

from nodeledger.config import Config
from nodeledger.warehouse.location import Warehouse
from tests.support.advisories import advise, affected, osv
from tests.support.nodes import load, node, put
from tests.support.views import fail, stamp


@pytest.fixture
def fleet(warehouse):
    for at in (0, 1, 10, 11):
        put(warehouse, "=c", at, [node("a")])
    fail(warehouse, "unseen", 11)
    advise(warehouse, osv("CVE-1", affected(fixed="1.34.0")))
    load(warehouse, Config(duckdb="none", stale_after="2h"))
    return warehouse


def periods(folder):
    return [tuple(row) for row in csv.reader(Path(folder, "periods.csv").read_text().splitlines()[1:])]


def test_the_folder_has_the_rows_the_query_what_was_observed_the_sources_and_checksums(fleet, cli, run):
    asked = ["report", "vulnerabilities", "--by", "cluster", "--from", stamp(-1), "--to", stamp(11), "-o", "jsonl"]
    result = cli(*asked, "--evidence", "audit/q1", "--fail-if-rows")
    files = {path.name: path.read_bytes() for path in Path("audit/q1").iterdir()}
    assert (result.exit_code, [path.name for path in Path("audit").iterdir()]) == (1, ["q1"])
    sums = dict(line.split("  ")[::-1] for line in files.pop("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert (
        files["rows.jsonl"].decode() == result.stdout == run("sql", files["query.sql"].decode(), "-o", "jsonl").stdout
    )
    assert files["rows.csv"].splitlines()[1].startswith(b"'=c,CVE-1,")
    assert periods("audit/q1") == [
        ("'=c", stamp(-1), stamp(0), "false", "before the record"),
        ("'=c", stamp(0), stamp(1), "true", ""),
        ("'=c", stamp(1), stamp(10), "false", "a gap"),
        ("'=c", stamp(10), stamp(11), "true", ""),
        ("unseen", stamp(-1), stamp(11), "false", "never observed"),
    ]
    described = json.loads(files["evidence.json"])
    [source] = described["sources"]
    assert (source["sha256"], source["modified_at"]) == (
        hashlib.sha256(Path("osv.json").read_bytes()).hexdigest(),
        stamp(0),
    )
    assert (described["commit"], described["options"]["by"]) == (Warehouse(fleet).manifest().generation, ["cluster"])
    assert described["cannot_tell"] == {"=c": "stale", "unseen": "never observed"}

    again = cli(*asked, "--evidence", "audit/q1")
    assert (again.exit_code, "never replaced" in again.stderr, again.stdout) == (2, True, "")


def test_a_report_of_the_latest_state_says_since_when_nothing_was_observed(fleet, run):
    Path("empty").mkdir()
    run("report", "pools", "--cluster", "=c", "--evidence", "empty")
    *_, (_, since, _, was_observed, cause) = periods("empty")
    assert (since, was_observed, cause) == (stamp(11), "false", "after the record")
    assert json.loads(Path("empty/evidence.json").read_text())["sources"] == []
