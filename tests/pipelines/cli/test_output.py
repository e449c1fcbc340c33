import csv
import io
import json
import os
import subprocess
import sys

import polars
import pytest
import yaml

from tests.support.nodes import load, node, put

HOSTILE = ["\x1b]0;title\x07\x1b[2J", "\x9b31m\u202eabc", "=1+1", " @SUM(A1)", "-2", "+a\r\nb", "\tx", "[red]plain"]


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("output") / "warehouse"
    put(folder, "prod", 0, [node(HOSTILE[0], annotations={str(n): text for n, text in enumerate(HOSTILE)})])
    load(folder)
    return folder


@pytest.fixture
def sql(cli, filled):
    return lambda query, form="table": cli("sql", query, "-o", form, "--warehouse", filled)


@pytest.mark.parametrize("form", ["table", "json", "csv"])
def test_node_text_cannot_drive_the_terminal(sql, form):
    printed = sql("select node_name, value, [value] from annotations", form).stdout
    assert "[red]plain" in printed
    assert not set(printed) & set("\x1b\x07\x9b\u202e\r")


def test_json_keeps_text_as_it_is_numbers_as_numbers_and_times_in_rfc_3339(sql):
    assert [row["value"] for row in json.loads(sql("from annotations order by key", "json").stdout)] == HOSTILE
    query = "select capacity, valid_from, valid_to from resources where name = 'cpu'"
    assert json.loads(sql(query, "json").stdout) == [
        {"capacity": 4, "valid_from": "2026-01-01T00:00:00Z", "valid_to": None}
    ]
    assert sql("from nodes limit 0", "json").stdout == "[]\n"


def test_csv_text_that_starts_like_a_formula_stays_text_and_a_negative_number_stays_a_number(sql):
    cells = list(csv.reader(io.StringIO(sql("select value, -2 from annotations order by key", "csv").stdout)))[1:]
    assert [text.startswith("'") for text, _ in cells] == [False, False, True, True, True, True, True, False]
    assert {number for _, number in cells} == {"-2"}


def test_a_table_fits_the_terminal_and_says_what_it_left_out(sql, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    result = sql("select repeat('x', 200) as long, memory_capacity_bytes, * from nodes")
    assert max(map(len, result.stdout.splitlines())) <= 60
    assert "17179869184" in result.stdout
    assert "more columns did not fit" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_narrow_encoding_gets_escapes_and_json_loses_nothing(warehouse, encoding):
    def run(*arguments, status=0):
        environment = {**os.environ, "PYTHONIOENCODING": encoding}
        done = subprocess.run([sys.executable, "-m", "nodeledger", *arguments], env=environment, capture_output=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    text = "é東🚀"
    put(warehouse, text, 0, [node("a", annotations={"k": text})])
    load(warehouse)
    query = "select value, 'x' as next from annotations"
    assert json.loads(run("sql", query, "-o", "json"))[0]["value"] == text
    for form, parse in (("json", json.loads), ("yaml", yaml.safe_load)):
        assert parse(run("get", "nodes", "a", "-o", form))["metadata"]["annotations"] == {"k": text}
    assert text in json.loads(run("get", text, "--log-format", "json", status=2))["message"]
    assert b"\\u6771" in run("sql", query, "-o", "csv")
    heading, row = run("sql", query).decode(encoding).splitlines()
    assert heading.index("next") == row.rindex("x")
    assert b"a in " in run("node", "a")


def test_csv_tells_empty_text_from_null_as_other_tools_read_it(cli, filled, tmp_path):
    values = [("", None, 'a,"b"\nc'), (None, "", "plain")]
    query = """from (values ('', null, 'a,"b"' || chr(10) || 'c'), (null, '', 'plain')) as t(x, y, z)"""
    printed = cli("sql", query, "-o", "csv", "--warehouse", filled).stdout
    assert printed == 'x,y,z\n"",,"a,""b""\nc"\n,"",plain\n'
    assert polars.read_csv(printed.encode()).rows() == values
    assert cli("sql", "select unnest(['', null]) as x", "-o", "csv", "--warehouse", filled).stdout == 'x\n""\n\n'


@pytest.mark.parametrize("comment", ["-- how many?", "--count", "--x=1", "--help me", "--"])
def test_a_query_may_start_with_a_comment(cli, filled, comment):
    result = cli("sql", f"{comment}\nselect count(*) as n from nodes", "--output=csv", "--warehouse", filled)
    assert (result.exit_code, result.stdout) == (0, "n\n1\n")
    assert "No such option" in cli("sql", "--outptu", "csv", "select 1").stderr
