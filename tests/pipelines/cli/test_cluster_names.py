"""Every command that gives a cluster its name takes the same names."""

import json

import pytest

from tests.support.nodes import load, node, put, rows


@pytest.fixture(params=["import", "rename", "backfill"])
def name_cluster(request, cli, warehouse, tmp_path):
    put(warehouse, "old", 0, [node("a")])
    load(warehouse)
    (tmp_path / "nodes.json").write_text(json.dumps({"kind": "NodeList", "apiVersion": "v1", "items": [node("b")]}))
    commands = {
        "import": ["import", "nodes.json", "--at", "now", "--cluster"],
        "rename": ["rename", "old"],
        # The step is refused next after the name, so no server is asked.
        "backfill": ["backfill", "http://127.0.0.1:1", "--from", "1d", "--step", "0s", "--cluster"],
    }
    return lambda name: cli(*commands[request.param], name)


@pytest.mark.parametrize("name", ["", " ", "caf\udce9"], ids=["empty", "blank", "not UTF-8"])
def test_a_name_that_is_no_text_is_refused(name_cluster, warehouse, name):
    result = name_cluster(name)
    assert (result.exit_code, "name is empty or is not valid text" in result.stderr) == (2, True)
    assert rows(warehouse, "select cluster from clusters") == [("old",)]


def test_a_name_that_cannot_be_printed_is_still_a_name(name_cluster):
    result = name_cluster("prod\N{NO-BREAK SPACE}eu")
    assert result.exit_code == 0 or "--step must be" in result.stderr
