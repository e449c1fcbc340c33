"""`mcp`, through the SDK's client."""

import json
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from nodeledger.analytics.reports import reports
from nodeledger.analytics.request import OPTIONS
from nodeledger.config import Config
from tests.support.nodes import hour, load, node, put

pytestmark = pytest.mark.slow


class Assistant:
    def __init__(self, portal, client):
        self.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}
        self._call = partial(portal.call, client.call_tool)

    def answer(self, tool, /, **arguments):
        result = self._call(tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def error(self, tool, /, **arguments):
        result = self._call(tool, arguments)
        assert result.is_error, result.content
        return result.content[0].text


@contextmanager
def serving(*options):
    server = StdioServerParameters(command=sys.executable, args=["-m", "nodeledger", "mcp", *map(str, options)])
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Assistant(portal, client)


@pytest.fixture(scope="module")
def assistant(demo_warehouse):
    with serving("--warehouse", demo_warehouse, "--max-rows", 150, "--timeout", 120, "--max-memory", 600) as assistant:
        yield assistant


def test_the_tools_only_read_and_take_the_commands_options(assistant):
    tools = assistant.tools
    assert {"sql", "report", "node", "diff", "status"} < tools.keys()
    assert all(tool.annotations.read_only_hint and tool.description for tool in tools.values())
    assert tools["sql"].input_schema["required"] == [*tools["sql"].input_schema["properties"]] == ["query"]
    assert {*tools["report"].input_schema["properties"]} == {
        "name",
        *(f.replace("-", "_") for f, *_ in OPTIONS.values()),
    }


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        (
            "report",
            {"name": "cost", "by": ["namespace"], "share_idle": True, "count": False, "cluster": "shop-*", "at": None},
            "report cost --by namespace --share-idle --cluster shop-*",
        ),
        ("diff", {"from": "2026-09-30", "to": "2026-10-01"}, "diff --from 2026-09-30 --to 2026-10-01"),
        ("node", {"text": "rack2-worker-02", "limit": 1}, "node rack2-worker-02 --limit 1"),
    ],
)
def test_a_tool_gives_its_commands_rows_and_warnings(assistant, run, demo_warehouse, tool, arguments, words):
    answer, printed = (
        assistant.answer(tool, **arguments),
        run(*words.split(), "-o", "json", "--warehouse", demo_warehouse),
    )
    assert (
        [dict(zip(answer["columns"], row, strict=True)) for row in answer["rows"]] == json.loads(printed.stdout) != []
    )
    warnings = [line.removeprefix("warning: ") for line in printed.stderr.splitlines() if line.startswith("warning: ")]
    assert answer["warnings"] == warnings != []
    assert not answer["truncated"]


def test_the_tables_and_reports_are_listed_and_described(assistant):
    listed = assistant.answer("list_tables")
    assert not listed["truncated"] and "stale" in listed["warnings"][0]
    assert {"nodes", "node_faults"} < {row[0] for row in listed["rows"]}
    assert "valid_from" in [row[0] for row in assistant.answer("describe_table", name="nodes_history")["rows"]]
    assert 'Did you mean "nodes"' in assistant.error("describe_table", name="node")
    assert [row[0] for row in assistant.answer("list_reports")["rows"]] == list(reports())
    options = {row[0]: row[2] for row in assistant.answer("describe_report", name="exposure")["rows"]}
    assert options.keys() < assistant.tools["report"].input_schema["properties"].keys() and options["affected"]


def test_an_answer_says_if_rows_were_cut_and_still_has_its_warnings(assistant):
    whole, cut = (assistant.answer("sql", query=f"from range({count})") for count in (150, 10**12))
    assert (whole["truncated"], cut["truncated"], whole["rows"] == cut["rows"]) == (False, True, True)
    wide = assistant.answer("sql", query="select repeat('é', 20000) from range(9)")
    assert (wide["truncated"], len(wide["rows"])) == (True, 2)
    events = assistant.answer("report", name="events", **{"from": "2026-09-02"})
    assert events["truncated"] and "cut after the first 150" in events["warnings"][0]
    assert any("(a gap)" in warning and "edge-stores" in warning for warning in events["warnings"])


def test_bad_arguments_get_an_error_and_nothing_is_written(assistant, tmp_path):
    assert "is refused" in assistant.error("sql", query=f"from read_text('{__file__}')")
    assert "'query' is a required property" in assistant.error("sql")
    assert "There is no tool" in assistant.error("scrub")
    assert 'no argument "evidence"' in assistant.error("report", name="fleet", evidence=str(tmp_path / "new"))
    assert "There is no report" in assistant.error("report", name=f"--evidence={tmp_path}/new")
    assert "There is no cluster" in assistant.error("report", name="fleet", cluster="--warehouse=other")
    assert "is not a time" in assistant.error("diff", **{"from": "soon"})
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("query", ["select repeat('x', 1000000000)", "select list(range) from range(1000000000)"])
def test_memory_is_limited(assistant, query):
    assert "memory limit of 600 MB" in assistant.error("sql", query=query)


def test_time_is_limited(demo_warehouse):
    with serving("--warehouse", demo_warehouse, "--timeout", 2) as assistant:
        assert "time limit of 2 s" in assistant.error("sql", query="select sum(hash(range)) from range(10000000000000)")


def test_each_answer_sees_the_newest_commit_and_what_is_wrong_with_it(warehouse):
    with serving("--warehouse", warehouse) as assistant:
        assert "there is no warehouse here" in assistant.error("sql", query="from nodes")
        for at, name in enumerate("ab"):
            put(warehouse, "c", at, [node(name)])
            load(warehouse, Config(duckdb="none"))
            answer = assistant.answer("sql", query="select node_name from nodes")
            assert answer["rows"] == [[name]]
            assert answer["warnings"] == [f"stale, last observed at {hour(at):%Y-%m-%dT%H:%MZ}: c"]
        assert assistant.answer("status")["rows"][0][:2] == ["c", "stale"]
        for file in Path(warehouse, "data/labels").glob("current*"):
            file.unlink()
        assert any("loads fail" in warning for warning in assistant.answer("status")["warnings"])
