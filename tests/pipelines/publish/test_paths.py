"""A warehouse that is copied, or whose path has characters that mean something to DuckDB."""

import os
import shutil
import subprocess
import sys

import duckdb
import pytest

from nodeledger.config import Config
from nodeledger.errors import UsageError
from tests.support.nodes import load, node, put, rows

pytestmark = pytest.mark.slow

NAMES = "select list(node_name order by node_name) from nodes_history"


def step(warehouse, at, mode):
    put(warehouse, "c", at, [node(f"n{at}")])
    return load(warehouse, Config(duckdb=mode)).warnings


def names_in(warehouse, python=sys.executable):
    script = f"import duckdb, sys; c = duckdb.connect(sys.argv[1], True); print(*c.sql({NAMES!r}).fetchall()[0][0])"
    return subprocess.check_output([python, "-c", script, warehouse / "nodeledger.duckdb"], text=True).split()


def test_a_copy_of_a_warehouse_of_views_reads_its_own_files(warehouse, tmp_path):
    step(warehouse, 0, "views")
    copy = shutil.copytree(warehouse, tmp_path / "copy [1]*")
    step(warehouse, 1, "views")
    for python in {sys.executable, os.environ.get("NODELEDGER_OLD_DUCKDB_PYTHON", sys.executable)}:
        assert (names_in(warehouse, python), names_in(copy, python)) == (["n0", "n1"], ["n0"])

    def attached(to, folder):
        with duckdb.connect(to) as connection:
            connection.execute(f"attach '{folder}/nodeledger.duckdb' as other (read_only); use other")
            return connection.sql(NAMES).fetchall()[0][0]

    assert attached(":memory:", warehouse) == ["n0", "n1"]
    for first in (":memory:", warehouse / "nodeledger.duckdb"):
        with pytest.raises(duckdb.Error, match="cannot tell which warehouse"):
            attached(first, copy)
    assert load(copy).warnings == []
    assert attached(":memory:", copy) == ["n0"]


@pytest.mark.parametrize("mode", ["tables", "views"])
def test_the_duckdb_file_is_made_and_updated_whatever_the_path_holds(tmp_path, mode):
    warehouse = tmp_path / "what?x=1" / "*[a] #%20 'é\" {b,c} cluster=1:"
    assert [step(warehouse, at, mode) for at in (0, 1)] == [[], []]
    assert names_in(warehouse) == ["n0", "n1"]
    assert os.listdir(tmp_path) == ["what?x=1"]


def test_a_path_that_duckdb_cannot_use_is_named_as_the_cause(tmp_path):
    [warning] = step(tmp_path / "a\\b", 0, "tables")
    assert "whose path has a backslash" in warning
    assert rows(tmp_path / "a\\b", NAMES) == [(["n0"],)]
    for name, cause in (("a\\b?", "both a backslash"), (os.fsdecode(b"caf\xe9"), "not UTF-8")):
        with pytest.raises(UsageError, match=cause):
            step(tmp_path / name, 0, "none")
