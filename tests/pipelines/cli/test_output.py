import csv
import io
import json

import pytest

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
