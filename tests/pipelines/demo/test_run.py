"""`nodeledger demo`, as a newcomer runs it."""

import json
import os
import shlex
import shutil
import subprocess

import pytest

from nodeledger.registry import built_in
from tests.support.demo import DEMO_UNTIL
from tests.support.nodes import load, node, put, rows
from tests.support.signals import SIGNALLED_ASIDE


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_it_replaces_an_earlier_demo_with_the_same_rows_and_its_next_commands_run(
    cli, demo_warehouse, tmp_path, monkeypatch
):
    folder = shutil.copytree(demo_warehouse, tmp_path / "demo-warehouse")
    put(folder, "left-over", DEMO_UNTIL, [node("a")])
    with monkeypatch.context() as own:  # Reading any of the user's own would fail.
        for name in ("KUBECONFIG", "NODELEDGER_CONFIG", "NODELEDGER_WAREHOUSE"):
            (tmp_path / name).write_text("[ not valid")
            own.setenv(name, str(tmp_path / name))
        result = cli("demo", "--until", DEMO_UNTIL.isoformat())
    assert result.exit_code == 0, result.stderr
    for table in built_in().history:
        everything = f"from {table}_history order by all"
        assert rows(folder, everything) == rows(demo_warehouse, everything), table

    trend, findings, commands = (part.splitlines()[1:] for part in result.stdout.split("\n\n"))
    [(nodes,)] = rows(folder, "select count(*) from nodes where not is_virtual")
    assert (len(trend), trend[-1].split()[:2]) == (7, ["2026-10-01", str(nodes)])
    assert [line.split()[0] for line in findings] == ["datacenter:", "ml-training:", "payments-us:"]

    served = []  # The dashboard never returns, and has its own tests.
    monkeypatch.setattr("nodeledger.dashboard.serve.listen", lambda host, port: None)
    monkeypatch.setattr("nodeledger.dashboard.serve.is_loopback", lambda listener: True)
    monkeypatch.setattr("nodeledger.dashboard.serve.serve", lambda warehouse, *address: served.append(str(warehouse)))
    for command in commands:
        tried = cli(*shlex.split(command)[1:])
        assert tried.exit_code == 0, (command, tried.stderr)
        assert "dashboard" in command or len(tried.stdout.splitlines()) > 2, command
    assert [os.path.samefile(each, folder) for each in served] == [True]


@pytest.mark.slow
def test_serving_lets_snapshots_carry_the_month_on(cli, tmp_path):
    command = [*SIGNALLED_ASIDE, "demo", "--serve", "--warehouse", "a demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as demo:
        try:
            hint = next(line for line in demo.stderr if "Take a snapshot with" in line)
            assert cli(*shlex.split(hint.partition("with: nodeledger")[2])).exit_code == 0
            demo.terminate()
            assert demo.wait(60) == 0
        finally:
            demo.kill()
        assert len(demo.stdout.read().split("\n\n")[1].splitlines()[1:]) == 3
    assert not (tmp_path / "a demo" / "kubeconfig").exists()
    counted = (
        "select state, count(*) from clusters join observations using (cluster) where cluster = 'staging' group by 1"
    )
    assert rows(tmp_path / "a demo", counted) == [("ok", 182)]


@pytest.mark.parametrize("holds", ["history", "an inbox", "other files"])
def test_it_leaves_what_is_not_its_own_alone(cli, warehouse, holds):
    if holds == "other files":
        warehouse.mkdir()
        (warehouse / "nodeledger.toml").write_text("")
    else:
        put(warehouse, "prod", 0, [node("a")])
    if holds == "history":
        load(warehouse)
    before = contents(warehouse)
    result = cli("demo", "--warehouse", warehouse)
    assert (result.exit_code, contents(warehouse)) == (1, before)
    assert "leaves it alone" in result.stderr


def test_real_nodes_are_kept_out_of_a_demo(cli, demo_warehouse, tmp_path):
    folder = shutil.copytree(demo_warehouse, tmp_path / "copy")
    result = cli("import", "-", "--cluster", "prod", "--warehouse", folder, input=json.dumps(node("a")))
    assert result.exit_code == 1
    assert "holds the demo's simulated clusters" in result.stderr


@pytest.mark.parametrize("flags", [("--until", "2999-01-01"), ("--until", "1d", "--serve")])
def test_an_impossible_end_writes_nothing(cli, tmp_path, flags):
    assert cli("demo", *flags).exit_code == 2
    assert list(tmp_path.iterdir()) == []
