import gzip
import json
import random
import shlex
from pathlib import Path

import pytest

from nodeledger.config import Config
from nodeledger.jobs.importing import import_files
from nodeledger.warehouse.location import Warehouse
from tests.support.events import event
from tests.support.nodes import hour, put, rows
from tests.support.saved import beating, custom, listed, pack, save

HISTORY = "select node_name, valid_from, valid_to from nodes_history order by all"


def dump(name, nodes, at, **fields):
    return save(name, listed(*(beating(one, at, **fields) for one in nodes)))


def test_dated_dumps_import_in_one_command_in_any_order(cli, warehouse):
    paths = [dump(f"dumps/{day}.json", ["a", f"week-{day // 7}"], day * 24) for day in range(21)]
    random.Random(1).shuffle(paths)
    result = cli("import", *paths, "--cluster", "c")
    assert (result.exit_code, result.stderr) == (0, "Loaded 21 snapshots of 1 cluster.\n")
    assert rows(warehouse, HISTORY) == [
        ("a", hour(0), None),
        ("week-0", hour(0), hour(168)),
        ("week-1", hour(168), hour(336)),
        ("week-2", hour(336), None),
    ]


def test_each_kind_in_a_path_is_a_snapshot_at_the_nodes_heartbeat(warehouse):
    others = [
        custom("node.k8s.io/v1alpha1", "RuntimeClass", "kata", spec={"runtimeHandler": "kata-qemu"}),
        custom("karpenter.sh/v1", "NodePool", "default"),
        custom("google.kubeform.com/v1alpha1", "ContainerNodePool", "gke"),
    ]
    import_files(save("some/all.json", listed(beating("a", 3), *others)), "c")
    assert rows(warehouse, "select kind, taken_at, object_count, source from snapshots order by kind") == [
        (kind, hour(3), 1, "file:all.json") for kind in ("ContainerNodePool", "Node", "NodePool", "RuntimeClass")
    ]
    assert rows(warehouse, "select name, handler from runtime_classes") == [("kata", "kata-qemu")]
    assert rows(warehouse, "select name from node_pools order by name") == [("default",), ("gke",)]


def test_gzip_on_stdin_is_imported_at_the_time_given(cli, warehouse):
    content = gzip.compress(json.dumps(listed(beating("a"))).encode())
    assert cli("import", "-", "--cluster", "c", "--at", "2026-01-02", input=content).exit_code == 0
    assert rows(warehouse, "select taken_at, source from snapshots") == [(hour(24), "stdin")]


@pytest.mark.parametrize(
    ("path", "cause"), [("missing.json", "No such file"), ("cut.json", "cut off"), ("class.json", "--at TIME")]
)
def test_refused_input_gets_one_message_and_creates_nothing(cli, warehouse, path, cause):
    save("cut.json", '{"items": [')
    save("class.json", custom("node.k8s.io/v1", "RuntimeClass", "kata"))
    result = cli("import", path, "--cluster", "c")
    [message] = result.stderr.splitlines()
    assert (result.exit_code, warehouse.exists()) == (1, False)
    assert message.startswith(f"error: {path}: ")
    assert cause in message


def test_a_bad_path_beside_a_good_one_is_done_in_part(cli, warehouse):
    assert cli("import", save("empty.json", ""), dump("good.json", "a", 0), "--cluster", "c").exit_code == 3
    assert rows(warehouse, HISTORY) == [("a", hour(0), None)]


def test_a_cluster_needs_a_name(cli):
    assert cli("import", dump("nodes.json", "a", 0), "--cluster", " ").exit_code == 2


def test_the_same_file_again_changes_nothing(cli, warehouse):
    cli("import", dump("nodes.json", "ab", 0), "--cluster", "c")
    again = cli("import", "nodes.json", "--cluster", "c")
    assert (again.exit_code, rows(warehouse, "select count(*) from snapshots")) == (0, [(1,)])
    assert "already loaded" in again.stderr


@pytest.mark.parametrize("at", [0, 9], ids=["before", "after"])
@pytest.mark.parametrize("held", ["loaded", "waiting", "in the same command"])
def test_a_lone_node_for_a_cluster_of_several_needs_force(warehouse, held, at):
    paths = [save("lone.json", beating("a", at))]
    if held == "loaded":
        import_files(dump("all.json", "abc", 5), "c")
    elif held == "waiting":
        put(warehouse, "c", 5, map(beating, "abc"))
    else:
        paths.append(dump("all.json", "abc", 5))
    assert 'lone Node, and "c" holds 3' in import_files(paths, "c").refused["lone.json"]
    assert not import_files("lone.json", "another").refused
    assert not import_files("lone.json", "c", force=True).refused
    assert rows(warehouse, "select node_name from nodes_at(?) where cluster = 'c'", [hour(at)]) == [("a",)]


def test_a_lone_node_is_the_whole_cluster_at_a_time_when_it_had_one(warehouse):
    import_files([dump("0.json", "a", 0), dump("2.json", "a", 2), dump("4.json", "abc", 4)], "c")
    assert not import_files(save("lone.json", beating("a", 1)), "c").refused


def test_one_file_per_node_is_not_taken_for_a_series_of_snapshots(warehouse):
    paths = [save(f"nodes/{name}.json", beating(name, at)) for at, name in enumerate("ab")]
    assert list(import_files(paths, "c").refused) == paths
    assert not warehouse.exists()
    import_files("nodes/", "c")
    assert rows(warehouse, "select object_count, source from snapshots") == [(2, "file:nodes")]


def test_ending_most_nodes_warns_with_a_command_that_undoes_it(cli):
    place = ["--cluster", "it's $(prod)", "--warehouse", "my warehouse"]
    cli("import", dump("all.json", "abcdefghij", 0), *place)
    result = cli("import", dump("pool.json", "a", 1), *place)
    [warning] = [line for line in result.stderr.splitlines() if "ends 9 of 10 nodes" in line]
    assert cli(*shlex.split(warning.partition("undo it with: nodeledger ")[2])).exit_code == 0
    assert rows("my warehouse", "select count(*), count(valid_to) from nodes_history") == [(10, 0)]


def test_different_dumps_with_one_heartbeat_are_not_lost_in_silence(cli, warehouse):
    result = cli("import", dump("first.json", "ab", 0), dump("second.json", "abc", 0), "--cluster", "c")
    [error] = [line for line in result.stderr.splitlines() if line.startswith("error: ")]
    assert (result.exit_code, Warehouse(warehouse).inbox.aside()) == (3, {})
    assert "nodeledger forget --cluster c --at 2026-01-01T00:00:00Z" in error
    assert cli("import", error.split(": ")[1], "--cluster", "c", "--at", "2026-01-01T00:01:00Z").exit_code == 0
    assert rows(warehouse, "select object_count from snapshots order by all") == [(2,), (3,)]


def test_a_conflict_from_stdin_stays_set_aside_because_there_is_no_other_copy(cli, warehouse):
    import_files(dump("first.json", "ab", 0), "c")
    result = cli("import", "-", "--cluster", "c", input=json.dumps(listed(beating("z"))))
    assert (result.exit_code, result.stderr.count("error: ")) == (1, 1)
    assert [reason.cause for reason in Warehouse(warehouse).inbox.aside().values()] == ["conflict"]


def test_equal_dumps_with_one_heartbeat_are_named():
    [warning] = import_files([dump("first.json", "ab", 0), dump("second.json", "ab", 0)], "c").warnings
    assert warning.startswith("first.json and second.json have the same content and time")


def test_a_dump_whose_heartbeat_lags_an_earlier_one_is_named():
    paths = [dump("monday.json", "ab", 2, revision=10), dump("tuesday.json", "ab", 1, revision=20)]
    [warning] = import_files(paths, "c").warnings
    assert "import tuesday.json with its own --at" in warning


def test_real_clusters_stay_out_of_the_demo_warehouse(cli, warehouse):
    Warehouse(warehouse).admit(Config(demo=True))
    assert cli("import", dump("nodes.json", "a", 0), "--cluster", "c").exit_code == 1
    assert Warehouse(warehouse).inbox.waiting() == []


def test_a_real_lone_watch_event_imports_into_a_new_cluster(corpus, warehouse):
    assert import_files(corpus / "openshift-1.7-watch-event.json", "c").refused == {}
    assert rows(warehouse, "select node_name from nodes") == [("openshift.local",)]


@pytest.mark.parametrize("at", ["0226-01-01", "2999-01-01"])
def test_a_slip_in_the_year_is_refused(cli, warehouse, at):
    result = cli("import", "-", "--cluster", "c", "--at", at, input='{"kind": "NodeList", "items": []}')
    assert (result.exit_code, warehouse.exists()) == (2, False)


def test_an_archive_on_stdin_gives_its_nodes_and_its_events_each_at_their_own_time(cli, warehouse):
    events = listed(event("a", "Rebooted", 5), event("a", "Odd", 4, count="many", series=[1], source="x"))
    files = {
        "dump/nodes.json": listed(beating("a", 1)),
        "dump/default/events.json": events,
        "dump/default/pods.json": "{",
    }
    result = cli("import", "-", "--cluster", "c", input=Path(pack("dump.tgz", files, "tar.gz")).read_bytes())
    assert result.exit_code == 0, result.stderr
    ledger = rows(warehouse, "select kind, taken_at, object_count from snapshots order by kind")
    assert ledger == [("Event", hour(5), 2), ("Node", hour(1), 1)]


def test_events_from_before_the_pruned_past_do_not_fail_their_dump(cli, warehouse):
    import_files([save(f"{at}.json", listed(beating("a", at))) for at in (1, 72)], "c")
    assert cli("prune", "--before", "2026-01-03").exit_code == 0
    result = import_files(save("dump.json", listed(beating("a", 80), event("a", "Rebooted", 2))), "c")
    assert (result.refused, [one.attempt.kind for one in result.imported]) == ({}, ["Node"])
    assert "passed over each Event" in result.warnings[0]
