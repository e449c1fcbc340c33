"""`-o jsonl` and `-o parquet` give what `-o json` gives, in every command that takes `-o`."""

import io
import json
import os
import shlex
import subprocess
import sys

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nodeledger.cli import parquet_output
from nodeledger.config import Config
from nodeledger.formatting import plain
from scripts.command_reference import commands
from tests.support.nodes import load, node, put


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    from click.testing import CliRunner

    from nodeledger.cli import main

    warehouse = tmp_path_factory.mktemp("formats")
    put(warehouse, "c", 0, [node("a", labels={"k": "é\u2028\n"}), node("b")])
    put(warehouse, "c", 30, [node("a", labels={"k": "v"}), node("c")])
    load(warehouse, Config(duckdb="none"))
    return lambda line, form: CliRunner().invoke(
        main, [*shlex.split(line), "-o", form, "--warehouse", str(warehouse)], catch_exceptions=False
    )


def parquet(result):
    return pq.read_table(io.BytesIO(result.stdout_bytes))


def test_whatever_takes_a_format_takes_both():
    choices = [
        option.type.choices for command in commands().values() for option in command.params if "-o" in option.opts
    ]
    assert len(choices) > 5
    assert all({"jsonl", "parquet"} <= set(each) for each in choices)


@pytest.mark.parametrize(
    "line",
    [
        'sql "select a.key, b.key, a.value, a.valid_to, 1.5 from labels_history a, labels b order by all"',
        "sql \"select interval '1 month 2 days 3.5 s', null::interval, interval 0 day, sum(1), null, {'a': [1]}\"",
        'sql "select 1; pivot nodes on cluster using count(*) group by ready"',
        'sql "describe nodes"',
        "report",
        "report lifetimes --from 2026-01-01 --to 2026-01-03",
        "diff --from 2026-01-01T01:00Z --to 2026-01-03",
        "node a",
        "verify",
        "schema history --from 1.33",
        "schema coverage",
    ],
)
@pytest.mark.slow
def test_the_rows_are_those_of_json(ask, line):
    expected = json.loads(ask(line, "json").stdout)
    assert expected or line == "verify"
    assert [json.loads(text) for text in ask(line, "jsonl").stdout.splitlines()] == expected
    written = ask(line, "parquet")
    assert plain(parquet(written).to_pylist(maps_as_pydicts="strict")) == expected
    assert pl.read_parquet(written.stdout_bytes).height == len(expected)


def test_columns_keep_their_types_with_no_rows_or_no_values(ask):
    empty = parquet(ask('sql "select valid_to, labels, ready from nodes limit 0"', "parquet"))
    assert empty.schema.types == [pa.timestamp("us", "UTC"), pa.map_(pa.string(), pa.string()), pa.bool_()]
    assert ask('sql "from nodes limit 0"', "jsonl").stdout == ""
    status = parquet(ask("status", "parquet"))
    assert status["last_error_at"].to_pylist() == [None]
    assert [status[name].type for name in ("last_error_at", "age")] == [pa.timestamp("us", "UTC"), pa.float64()]


def test_get_gives_one_object_a_line_or_a_row(ask):
    items = json.loads(ask("get nodes", "json").stdout)["items"]
    assert [json.loads(line) for line in ask("get nodes", "jsonl").stdout.splitlines()] == items
    rows = parquet(ask("get nodes", "parquet")).to_pylist()
    assert [(row["name"], json.loads(row["document"])) for row in rows] == list(zip("ac", items, strict=True))


def test_a_report_that_is_streamed_still_fails_on_rows(ask):
    result = ask("report lifetimes --from 2026-01-01 --to 2026-01-03 --fail-if-rows", "parquet")
    assert (result.exit_code, parquet(result).num_rows > 0) == (1, True)


def test_a_query_that_fails_midway_leaves_no_file_that_reads_as_whole(ask):
    rows = 100 * parquet_output.ROW_GROUP
    result = ask(f"sql \"select if(range < {rows - 1}, range, error('late')) from range({rows})\"", "parquet")
    assert (result.exit_code, "late" in result.stderr, len(result.stdout_bytes) > 1000) == (1, True, True)
    with pytest.raises(pa.ArrowInvalid):
        parquet(result)


def test_a_type_that_parquet_lacks_is_named(ask):
    result = ask('sql "select [interval 1 day]"', "parquet")
    assert (result.exit_code, "Cast it" in result.stderr) == (1, True)


def test_parquet_is_not_written_to_a_terminal():
    outer, terminal = os.openpty()
    command = [sys.executable, "-m", "nodeledger", "report", "-o", "parquet"]
    result = subprocess.run(command, stdout=terminal, stderr=subprocess.PIPE, text=True, check=False)
    os.close(outer), os.close(terminal)
    assert (result.returncode, "Send it to a file" in result.stderr) == (2, True)
