"""An operator's slips: each can be called off, undone, or does no harm."""

import os
import pty
import shutil
import subprocess
import sys
from datetime import timedelta

import duckdb
import pytest

import nodeledger
from nodeledger.analytics.connection import Reader
from nodeledger.config import Cluster, Config, Rule
from nodeledger.load import commit
from nodeledger.maintain import prune as prune_module
from nodeledger.registry import built_in
from nodeledger.times import now
from nodeledger.warehouse import transaction
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.location import Warehouse
from tests.support import model
from tests.support.events import claim, event
from tests.support.nodes import hour, load, node, put, rows
from tests.support.releases import unpack_format
from tests.support.secrets import SECRET, holders_of_the_secret

pytestmark = pytest.mark.slow

NO_COPY = Config(duckdb="none")


def snapshot_at(warehouse, at, cluster="prod"):
    old = node("old", labels={"rack": "r1", "token": f"{SECRET}-{at}"})
    put(warehouse, cluster, at, [old, node(f"n{at}", images=[{"names": [f"app:{at}"]}])])
    put(warehouse, cluster, at, [event("old", "Rebooted", at, metadata={"name": f"e{at}"})], kind="Event")


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slips") / "warehouse"
    for at in range(5):
        snapshot_at(folder, at)
    load(folder, NO_COPY)
    return folder


@pytest.fixture
def filled(template, warehouse):
    return shutil.copytree(template, warehouse)


def everything(warehouse):
    tables = [*(f"{name}_history" for name in built_in().of_kinds), "snapshots", "settings", "node_lifetimes"]
    with Reader(warehouse) as reader:
        return {name: sorted(map(repr, reader.query(f"from {name}").fetchall())) for name in tables}


def move_clock(monkeypatch, **ahead):
    for module in (commit, transaction, prune_module):
        monkeypatch.setattr(module, "now", lambda: now() + timedelta(**ahead))


def on_a_terminal(command, answer):
    leader, follower = pty.openpty()
    os.write(leader, answer)
    arguments = [sys.executable, "-m", "nodeledger", *command.split()]
    status = subprocess.run(arguments, stdin=follower, stdout=follower, stderr=follower, timeout=120).returncode
    shown = os.read(leader, 1 << 16).decode()
    for end in (leader, follower):
        os.close(end)
    return status, shown


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("prune --before 6m", "which is 6 minutes ago"),
        ("scrub token", "cannot be undone"),
        ("forget --cluster prod --at 2026-01-01T02:00:00Z", "Forget it?"),
    ],
)
def test_a_terminal_is_told_what_will_go_and_asked(filled, command, words):
    manifest = (filled / "manifest.json").read_bytes()
    status, shown = on_a_terminal(command, b"\n")
    assert (status, words in shown, "nodes: 10 rows before" in shown) == (1, True, True), shown
    assert (filled / "manifest.json").read_bytes() == manifest


@pytest.mark.parametrize(("flag", "answer"), [("", b"y\n"), ("--yes", b"")])
def test_a_yes_goes_ahead(filled, flag, answer):
    status, shown = on_a_terminal(f"prune --before 6m {flag}", answer)
    assert (status, "Prune it?" in shown, len(Warehouse(filled).manifest().prunes)) == (0, not flag, 1)


@pytest.mark.with_facts
def test_undo_brings_back_each_prune_newest_first_and_keeps_later_loads(filled, template, tmp_path, cli):
    untouched = shutil.copytree(template, tmp_path / "untouched")
    nodeledger.prune(filled, "2026-01-01T01:30:00Z")
    nodeledger.prune(str(filled), hour(3.5), "images")
    nodeledger.prune(filled, hour(3.5))
    nodeledger.prune(filled, hour(1))  # A daily job that finds nothing to do.
    for each in (filled, untouched):
        snapshot_at(each, 5)
        snapshot_at(each, 2.5)
        load(each)
    assert nodeledger.prune(filled, undo=True).before == hour(3.5)
    assert rows(filled, "select count(*) from nodes_at('2026-01-01T02:00:00Z')") == [(2,)]
    with pytest.raises(duckdb.Error, match="images was pruned"):
        rows(filled, "from images_at('2026-01-01T02:00:00Z')")
    assert "load --retry" in cli("prune", "--undo").stderr
    assert cli("prune", "--undo").exit_code == 0
    assert "no prune to undo" in cli("prune", "--undo").stderr
    load(filled, retry=True)
    assert everything(filled) == everything(untouched)
    assert nodeledger.verify(filled) == []
    model.assert_facts_are_current(filled)


def test_undo_follows_a_later_rename_scrub_and_rederive(filled, template, tmp_path):
    untouched = shutil.copytree(template, tmp_path / "untouched")
    nodeledger.prune(filled, hour(3.5))
    for each in (filled, untouched):
        nodeledger.rename(each, "prod", "live")
        nodeledger.scrub(each, "token")
        nodeledger.rederive(each, Config(duckdb="none", rules=[Rule(column="pool", label="rack")]))
    assert holders_of_the_secret(filled) == []
    nodeledger.prune(filled, undo=True)
    assert everything(filled) == everything(untouched)
    assert rows(filled, "select pool, valid_from from nodes_history where node_name = 'old'") == [("r1", hour(0))]


def test_undo_follows_an_upgrade_that_adds_a_column(filled):
    before, store = everything(filled), Warehouse(filled)
    nodeledger.prune(filled, hour(3.5))
    with store.storage.writing() as scratch:  # As a release without the column would have left it.
        tx, query = transaction.Transaction(store, scratch), "select * exclude (is_virtual) from file"
        tx.including_undoable("nodes", lambda: tx.rewrite(tx.connection, "nodes", tx.manifest.files["nodes"], query))
        tx.manifest.columns = tx.base.columns | {"nodes": [c for c in tx.base.columns["nodes"] if c != "is_virtual"]}
        tx.commit()
    load(filled)
    nodeledger.prune(filled, undo=True)
    assert everything(filled) == before


def test_a_prune_can_be_undone_for_seven_days_and_then_frees_its_space(filled, monkeypatch):
    nodeledger.prune(filled, hour(3.5))
    kept = [filled / file.name for file in Warehouse(filled).manifest().prunes[0].files["nodes"]]
    move_clock(monkeypatch, days=6.9)
    load(filled)
    assert nodeledger.prune(filled, undo=True, dry_run=True).rows["nodes"] == (4, 10)
    move_clock(monkeypatch, days=7.1)
    with pytest.raises(nodeledger.NodeledgerError, match="no prune to undo"):
        nodeledger.prune(filled, undo=True)
    load(filled)
    assert [path.exists() for path in kept] == [False]


def test_a_prune_with_the_clock_ahead_refuses_no_later_load_and_ends_no_undo(filled, monkeypatch):
    nodeledger.prune(filled, hour(1.5))
    with monkeypatch.context() as patch:
        move_clock(patch, days=365)
        outcome = nodeledger.prune(filled, now() + timedelta(days=300))
    assert (outcome.before, "moved back" in outcome.warnings[0]) == (hour(4), True)
    snapshot_at(filled, 5)
    assert not load(filled).set_aside
    assert [nodeledger.prune(filled, undo=True).before for _ in range(2)] == [hour(4), hour(1.5)]


@pytest.mark.with_facts
def test_a_forgotten_snapshot_of_every_kind_comes_back_as_it_was(tmp_path, cli):
    warehouse = unpack_format(2, tmp_path)
    load(warehouse, NO_COPY)
    before = everything(warehouse)
    for day in (4, 7, 3):
        assert cli("forget", "--cluster", "prod", "--at", f"2026-01-0{day}").exit_code == 0
    changed = {name for name, found in everything(warehouse).items() if found != before[name]}
    assert changed >= {f"{name}_history" for name in ("nodes", "pods", "kube_events", "node_pools", "devices")}
    assert "snapshot of prod at 2026-01-04" in cli("forget", "--undo", "--at", "2026-01-04").stderr
    assert [nodeledger.forget(warehouse, undo=True).restored[1].day for _ in range(2)] == [3, 7]
    assert (everything(warehouse), nodeledger.verify(warehouse)) == (before, [])
    model.assert_facts_are_current(warehouse)
    assert [cli("forget", *flags).exit_code for flags in (["--undo"], ["--cluster", "prod"])] == [1, 2]


def test_a_forgotten_snapshot_follows_late_loads_a_rename_a_scrub_and_rederive(filled, template, tmp_path):
    untouched = shutil.copytree(template, tmp_path / "untouched")
    nodeledger.forget(filled, "prod", hour(2))
    for each in (filled, untouched):
        for at in (1.5, 2.5):
            snapshot_at(each, at)
        nodeledger.rename(each, "prod", "live")
        nodeledger.scrub(each, "token")
        nodeledger.rederive(each, Config(duckdb="none", rules=[Rule(column="pool", label="rack")]))
    assert holders_of_the_secret(filled) == []
    assert nodeledger.forget(filled, "live", undo=True).restored == ("live", hour(2))
    assert everything(filled) == everything(untouched)


def test_a_forgotten_snapshot_displaces_none_and_the_message_gives_the_way(filled, cli):
    before, instant = everything(filled), ["--cluster", "prod", "--at", "2026-01-01T02:00:00Z"]
    cli("forget", *instant)
    put(filled, "prod", 2, [node("other")])
    refused = cli("forget", "--undo")
    assert (refused.exit_code, " ".join(instant) in refused.stderr) == (1, True)
    assert [cli("forget", *instant, *flags).exit_code for flags in ([], ["--undo"])] == [0, 0]
    assert everything(filled) == before


def test_a_forgotten_snapshot_is_verified_and_kept_for_seven_days(filled, monkeypatch):
    nodeledger.forget(filled, "prod", hour(2))
    [kept] = [filled / file.name for file in Warehouse(filled).manifest().forgotten[0].files["nodes"]]
    move_clock(monkeypatch, days=6.9)
    load(filled)
    assert nodeledger.forget(filled, undo=True, dry_run=True).rows["nodes"] == (8, 10)
    kept.write_bytes(b"damaged")
    assert [finding.check for finding in nodeledger.verify(filled)] == ["files"]
    with pytest.raises(nodeledger.NodeledgerError, match="The forgotten snapshot of prod"):
        nodeledger.repair(filled)
    move_clock(monkeypatch, days=7.1)
    with pytest.raises(nodeledger.NodeledgerError, match="no forgotten snapshot"):
        nodeledger.forget(filled, undo=True)
    load(filled)
    assert not kept.exists()


def test_scrub_reaches_selectors_and_what_was_set_aside_which_can_still_be_loaded(filled, cli):
    labelled = {"labels": {"token": SECRET}}
    applied = {"kubectl.kubernetes.io/last-applied-configuration": str(labelled)}
    runtime_class = {"metadata": {"name": "kata"}, "scheduling": {"nodeSelector": {"token": SECRET, "kata": "yes"}}}
    requirements = [{"key": key, "operator": "In", "values": [value]} for key, value in (("token", SECRET), ("a", "b"))]
    pool = {"metadata": {"name": "p"}, "spec": {"template": {"spec": {"requirements": requirements}}}}

    def declare(at):
        put(filled, "prod", at, [runtime_class], kind="RuntimeClass")
        put(filled, "prod", at, [pool], kind="NodePool")

    declare(4)
    put(filled, "prod", 4, [node("rival", annotations=applied, **labelled)])
    not_utf8 = b'{"metadata": {"name": "\xff", "labels": {"token": "%s"}}}' % SECRET.encode()
    Warehouse(filled).inbox.put(Attempt("prod", "Node", hour(9)), [not_utf8])
    assert len(load(filled, Config()).set_aside) == 2
    assert cli("scrub", "token").exit_code == 0
    declare(5)
    load(filled)
    assert holders_of_the_secret(filled) == []
    assert rows(filled, "select node_selector, valid_to from runtime_classes_history") == [({"kata": "yes"}, None)]
    assert rows(filled, "select requirements ->> '$[*].key', valid_to from node_pools_history") == [(["a"], None)]
    nodeledger.forget(filled, "prod", "2026-01-01T04:00:00Z")
    assert [attempt.object_count for attempt in load(filled, retry=True).loaded] == [1]


def test_a_claim_loses_a_label_wherever_it_repeats_it(warehouse):
    labels = {"token": SECRET, "topology.kubernetes.io/zone": SECRET, "karpenter.sh/nodepool": "web"}
    document = claim("c", "old", labels=labels)
    document["spec"]["requirements"] = [{"key": k, "operator": "In", "values": [v]} for k, v in labels.items()]
    config = Config(duckdb="none", redact_labels=["token"])
    put(warehouse, "prod", 0, [document], kind="NodeClaim")
    load(warehouse, config)
    nodeledger.scrub(warehouse, "*/zone")
    assert holders_of_the_secret(warehouse) == []
    put(warehouse, "prod", 1, [document], kind="NodeClaim")
    load(warehouse)
    stored = "select pool, zone, extra ->> '$.spec.requirements[*].values[0]' from node_claims_history"
    assert rows(warehouse, stored) == [("web", None, ["<redacted>", "web"])]


def test_scrub_names_an_entry_that_it_cannot_read(filled, cli):
    (filled / "inbox" / "cut.zip").write_bytes(b"PK")
    result = cli("scrub", "token")
    assert (result.exit_code, "set-aside/cut.zip cannot be read, so it may" in result.stderr) == (3, True)


def test_snapshots_and_tags_follow_a_chain_of_renames_until_it_is_forgotten(filled, cli):
    config = Config(duckdb="none", clusters={"prod": Cluster(tags={"team": "a"})}, pool_clusters={"main": "prod"})
    put(filled, "prod", 4, [node("rival")])
    nodeledger.rename(filled, "prod", "live", config)
    nodeledger.rename(filled, "live", "eu", config)
    put(filled, "prod", 5, [node("late")])
    put(filled, "live", 6, [node("later")])
    assert cli("status", "-o", "csv").stdout.splitlines()[1:][-1].startswith("eu,")
    load(filled, config)
    assert rows(filled, "select cluster, tags, last_ok_at from clusters") == [("eu", {"team": "a"}, hour(6))]
    assert rows(filled, "select value from settings where name = 'pool_cluster'") == [("eu",)]
    assert 'was renamed to "eu"' in cli("retire", "prod").stderr

    assert cli("rename", "--forget", "prod").exit_code == 0
    put(filled, "prod", 7, [node("other")])
    nodeledger.forget(filled, "eu", hour(4))
    assert [attempt.cluster for attempt in load(filled, retry=True).loaded] == ["eu"]
    assert rows(filled, "select cluster, node_name from nodes order by all") == [("eu", "later"), ("prod", "other")]
    nodeledger.rename(filled, "eu", "live")
    assert Warehouse(filled).manifest().renames == {"eu": "live"}


def test_an_import_under_an_old_name_goes_to_the_new_one(filled, cli):
    nodeledger.rename(filled, "prod", "live")
    lone = '{"kind": "Node", "apiVersion": "v1", "metadata": {"name": "a"}}'
    arguments = ("import", "-", "--cluster", "prod", "--at", "2026-02-01")
    assert "lone Node" in cli(*arguments, input=lone).stderr
    assert 'renamed to "live"' in cli(*arguments, "--force", input=lone).stderr
    assert rows(filled, "select cluster, node_name from nodes") == [("live", "a")]


def test_only_keep_ends_a_redaction(warehouse):
    configs = [{"redact_labels": ["token"]}, {"stale_after": "1h"}, {"keep": ["tok*"]}, {}]
    stored, warned = [], []
    for at, config in enumerate(configs):
        put(warehouse, "c", at, [node("a", labels={"token": SECRET})])
        warned.append(
            any("stays redacted" in each for each in load(warehouse, Config(duckdb="none", **config)).warnings)
        )
        stored += rows(warehouse, "select value from labels")[0]
    assert (stored, warned) == (["<redacted>", "<redacted>", SECRET, SECRET], [False, True, False, False])


def test_rederive_with_no_config_keeps_the_users_rules(tmp_path, cli):
    warehouse, pools = unpack_format(1, tmp_path), "select distinct pool from nodes_history order by all"
    for _ in range(2):
        assert cli("rederive").exit_code == 0
        assert rows(warehouse, pools) == [("r0",), ("r1",)]
    nodeledger.rederive(warehouse, Config())
    assert rows(warehouse, pools) == [(None,)]
