"""Findings from run to run, and the messages about them."""

import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import nodeledger
from nodeledger.checks import run
from nodeledger.config import Config
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.storage import DiskStorage
from tests.support.checks import DOWN, configure, observe
from tests.support.nodes import load, node, put, rows
from tests.support.views import ago
from tests.support.webhook import webhook


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


def stored(warehouse):
    return rows(warehouse, "select check_name, cluster, node_name, ended_by from findings order by all")


def every_byte(warehouse):
    return b"".join(file.read_bytes() for file in warehouse.rglob("*") if file.is_file())


def test_a_finding_starts_once_is_told_once_and_ends_only_where_its_check_could_tell(warehouse, cli, hook):
    configure(hook.url, down=DOWN, other=DOWN)
    observe(warehouse, 1, a=["n1", "n2"], b=["n3"])
    first = cli("check", "down", "-o", "json")
    assert (first.exit_code, [each["node_name"] for each in json.loads(first.stdout)]) == (4, ["n1", "n2", "n3"])
    assert hook.take() == ["Started: down in a: n1, n2\nStarted: down in b: n3"]
    before = Warehouse(warehouse).manifest()
    assert (cli("check", "down").exit_code, hook.take(), Warehouse(warehouse).manifest()) == (4, [], before)
    assert before.settings.stale_after_seconds == 36000, "the checks' config replaced the loader's settings"
    assert 'nodeledger_findings{check="down",cluster="a"} 2\n' in cli("status", "-o", "prometheus").stdout

    observe(warehouse, a=[], b=[])
    assert (cli("check", "other").exit_code, hook.take()) == (0, [])
    configure(hook.url, down="select nonsense")
    assert (cli("check").exit_code, hook.take()) == (1, [])
    assert 'nodeledger_check_failing{check="down"} 1\n' in cli("status", "-o", "prometheus").stdout
    configure(hook.url, down=DOWN)
    assert (cli("check", "--cluster", "a").exit_code, hook.take()) == (0, ["Ended: down in a: n1, n2"])
    Path("nodeledger.toml").unlink()
    assert "their findings stay open: down" in cli("check", "--dry-run").stderr
    configure(hook.url, other=DOWN)
    assert (cli("check").exit_code, hook.take()) == (0, ["No longer checked: down in b: n3"])
    assert [row[-1] for row in stored(warehouse)] == ["resolved", "resolved", "check_removed"]
    assert cli("verify").exit_code == 0


def test_a_finding_in_a_stale_cluster_stays_open_through_a_rename_until_it_is_retired(warehouse, cli):
    observe(warehouse, 20, a=["n1"])
    configure(down=DOWN)
    assert cli("check").exit_code == 4
    nodeledger.rename(warehouse, "a", "b", Config(duckdb="none", stale_after="10h"))
    assert (cli("check").exit_code, stored(warehouse)) == (4, [("down", "b", "n1", None)])
    configure(down=f"{DOWN} and valid_from > now() - interval 1 hour")
    assert (cli("check").exit_code, stored(warehouse)) == (4, [("down", "b", "n1", None)])
    nodeledger.retire(warehouse, "b", config=Config(duckdb="none"))
    assert (cli("check").exit_code, stored(warehouse)) == (0, [("down", "b", "n1", "cluster_retired")])


def test_only_the_url_that_failed_is_sent_to_again_and_its_token_shows_nowhere(
    warehouse, cli, hook, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG - 1)
    with webhook() as broken:
        broken.status = 500
        monkeypatch.setenv("HOOK", hook.url)
        monkeypatch.setenv("NODELEDGER_NOTIFY", broken.url)
        configure("${HOOK}", f"nonsense://{hook.token}", "json://${UNSET_HOST}/", down=DOWN)
        observe(warehouse, 1, a=["n1", "n2"])
        failed = cli("check")
        assert (failed.exit_code, hook.take()) == (1, ["Started: down in a: n1, n2"])
        for said in ("URL 2 of notify is not", "UNSET_HOST, which is not set", "URL 1 of NODELEDGER_NOTIFY (JSON) did"):
            assert said in failed.stderr
        assert "nodeledger_notify_failing 1\n" in cli("status", "-o", "prometheus").stdout
        broken.status = 200
        configure("${HOOK}", down=DOWN)
        observe(warehouse, a=["n1"])
        assert cli("check").exit_code == 4
        assert broken.take() == ["Started: down in a: n1\nStarted and ended: down in a: n2"]
        assert hook.take() == ["Ended: down in a: n2"]
    tables = repr(rows(warehouse, "from notify_progress"))
    assert hook.token not in failed.output + caplog.text + tables
    assert hook.token.encode() not in every_byte(warehouse)


def test_a_new_url_is_never_told_of_what_ended_before_it(warehouse, cli, hook):
    configure(down=DOWN)
    for hours_ago, down in ((2, ["n1", "n2"]), (1, ["n1"])):
        observe(warehouse, hours_ago, a=down)
        cli("check")
    configure(hook.url, down=DOWN)
    assert (cli("check").exit_code, hook.take()) == (4, ["Started: down in a: n1"])
    assert (cli("check").exit_code, hook.take()) == (4, [])


@pytest.mark.slow
@pytest.mark.parametrize("where", ["warehouse", "s3_warehouse"])
def test_two_runs_at_once_record_one_finding_and_send_one_message(request, where, hook, monkeypatch):
    warehouse = request.getfixturevalue(where)
    observe(warehouse, a=["n1"])
    configure(hook.url, down=DOWN)
    both_have_read, record = threading.Barrier(2), run.record

    def record_together(reader, config, changed):
        if changed:
            both_have_read.wait(60)
        return record(reader, config, changed)

    monkeypatch.setattr(run, "record", record_together)
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(nodeledger.check, [warehouse] * 2))
    assert [(result.status, result.errors) for result in results] == [(4, [])] * 2
    assert (stored(warehouse), hook.take()) == ([("down", "a", "n1", None)], ["Started: down in a: n1"])
    assert rows(warehouse, "select sending_until from notify_progress") == [(None,)]


def test_a_scrub_leaves_no_value_in_a_finding_and_ends_none(warehouse, cli):
    put(warehouse, "a", ago(0), [node("n1", ready="False", labels={"owner": "hunter2"})])
    load(warehouse)
    configure(down="select cluster, node_name, upper(labels::varchar) as said from nodes")
    with Path("nodeledger.toml").open("a") as config:
        config.write('\n[[checks]]\nname = "owned"\nsql = "from labels"\nkey = ["value"]')
    cli("check")
    assert repr(rows(warehouse, "from findings")).lower().count("hunter2") == 2
    nodeledger.scrub(warehouse, "owner")
    files = f"{warehouse}/**/findings/*.parquet"
    assert "hunter2" not in repr(rows(warehouse, f"from read_parquet('{files}')")).lower()
    assert b"hunter2" not in every_byte(warehouse).lower()
    cli("check")
    assert stored(warehouse) == [("down", "a", "n1", None), ("owned", "a", "n1", "resolved")]


def test_a_warehouse_that_cannot_be_written_still_answers(warehouse, cli, hook, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    observe(warehouse, a=["n1"])
    monkeypatch.setattr(DiskStorage, "writing", refuse)
    for urls, status in (([], 4), ([hook.url], 1)):
        configure(*urls, down=DOWN)
        result = cli("check")
        assert (result.exit_code, "n1" in result.stdout, "is not recorded" in result.stderr) == (status, True, True)
    assert hook.take() == []


def test_an_empty_warehouse_is_never_all_clear(warehouse, cli):
    assert cli("check").exit_code == 1
    warehouse.mkdir()
    assert cli("check").exit_code == 3
    put(warehouse, "a", ago(0), kind="RuntimeClass")
    load(warehouse)
    assert cli("check", "not_ready").exit_code == 3


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ('name = "cordond"', 'Did you mean "cordoned"?'),
        ('name = "cordoned"\nthreshold = 3', '"3" is not an age'),
        ('name = "skew"\nthreshold = "3d"', "a whole number"),
        ('name = "x"\nsql = "select 1"\nreport = "gpus"', "either sql, or report"),
        ('name = "x"\nquery = "select 1"', 'unknown key "query" in [[checks]]'),
        ('name = "skew"\n[[checks]]\nname = "skew"', "two checks named"),
    ],
)
def test_a_wrong_entry_is_refused(cli, entry, said):
    Path("nodeledger.toml").write_text(f"[[checks]]\n{entry}")
    result = cli("check")
    assert (result.exit_code, said in result.stderr) == (2, True), result.stderr
