"""A DuckDB file that duckdb_path puts outside the warehouse."""

import duckdb
import pytest

from nodeledger.config import Config
from nodeledger.maintain.scrub import scrub
from tests.support.nodes import load, node, put


@pytest.fixture
def copy(warehouse, tmp_path):
    path = tmp_path / "bi.duckdb"
    put(warehouse, "c", 0, [node("a", labels={"token": "hunter2"})])
    load(warehouse, Config(duckdb_path=str(path)))
    return path


def test_scrub_is_behind_until_it_has_the_config_that_names_the_copy(warehouse, copy, cli):
    for _ in range(2):
        result = cli("scrub", "token")
        assert (result.exit_code, f"{copy} is not updated" in result.stderr) == (3, True)
    outcome = scrub(warehouse, "token", Config(duckdb_path=str(copy)))
    assert (outcome.warnings, outcome.is_behind) == ([], False)
    with duckdb.connect(copy) as opened:
        assert opened.sql("from labels_history").fetchall() == []


def test_a_copy_that_is_not_on_this_machine_is_named_once(warehouse, copy):
    copy.unlink()
    outcomes = [scrub(warehouse, "token", dry_run=dry_run) for dry_run in (True, False, False)]
    assert [outcome.is_behind for outcome in outcomes] == [True, True, False]
    assert outcomes[1].warnings[0].startswith(f"{copy} cannot be found")


def test_the_setting_none_deletes_the_copy(warehouse, copy):
    for _ in range(2):
        assert load(warehouse, Config(duckdb="none", duckdb_path=str(copy))).warnings == []
        assert not copy.exists()
    assert scrub(warehouse, "token").warnings == []


def test_scrub_does_not_take_a_users_database_for_a_copy(warehouse, tmp_path):
    duckdb.connect(tmp_path / "mine.duckdb").close()
    put(warehouse, "c", 0, [node("a")])
    load(warehouse, Config(duckdb_path=str(tmp_path / "mine.duckdb")))
    assert scrub(warehouse, "token").warnings == []


def test_the_usual_file_under_another_spelling_is_kept_and_is_no_second_copy(warehouse):
    put(warehouse, "c", 0, [node("a")])
    load(warehouse, Config(duckdb_path="warehouse/nodeledger.duckdb"))
    assert (warehouse / "nodeledger.duckdb").exists()
    assert scrub(warehouse, "token").warnings == []
