"""The change feed. A copy that applies it must equal the history, whatever happened in between."""

import json
import random
import re
import shutil
from collections import Counter
from datetime import timedelta
from pathlib import Path

import duckdb
import pytest

import nodeledger
from nodeledger.analytics.changes import MustStartOver, changes_query
from nodeledger.analytics.connection import Reader
from nodeledger.config import Config, Rule
from nodeledger.load import feed
from nodeledger.registry import built_in
from nodeledger.times import now
from nodeledger.warehouse.attempt import BACKFILL
from nodeledger.warehouse.location import Warehouse
from tests.support.columns import without_column
from tests.support.events import event
from tests.support.nodes import commit_numbers, hour, load, node, put, rows
from tests.support.releases import unpack_format

NO_COPY = Config(duckdb="none")
PAGE = (Path(__file__).parents[3] / "docs/copies.md").read_text().partition("\n## The change feed")[2]


class Copy:
    """A consumer, as docs/copies.md describes one. Its rows have no entry for a column that they came without."""

    def __init__(self, table):
        self.table, self.rows, self.commit = built_in().of_kinds[table], [], 0

    def key(self, row):
        return repr([row.get(column) for column in self.table.version_key])

    def poll(self, reader):
        found = reader.connection.sql(changes_query(reader, self.table.name, self.commit)).to_arrow_table().to_pylist()
        changed = {self.key(row) for row in found}
        assert len(changed) == len(found)
        assert all(row["commit"] > self.commit for row in found)
        self.commit = max((row.pop("commit") for row in found), default=self.commit)
        upserts = [row for row in found if row.pop("change") == "upsert"]
        self.rows = [row for row in self.rows if self.key(row) not in changed] + upserts
        name = f"{self.table.name}_history"
        history = reader.prepared(name).table(name).to_arrow_table().to_pylist()
        assert Counter(map(repr, self.rows)) == Counter(map(repr, history)), self.table.name
        return found


def fleet(chance, prefix="uid"):
    return [
        node(
            name,
            uid=f"{prefix}-{name}",
            labels={key: chance.choice("xxy") for key in ("rack", "noise") if chance.random() < 0.8},
            ready=chance.choice(["True", "True", "False"]),
            images=[{"names": [name], "sizeBytes": 5} for name in chance.choices(["app:1", "app:2"], k=2)],
        )
        for name in "abc"
        if chance.random() < 0.8
    ]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_copy_follows_every_kind_of_change_in_any_order(warehouse, monkeypatch, seed):
    monkeypatch.setattr(feed, "_MOST_SMALL_LOGS", 2)
    chance, taken, names = random.Random(seed), [20, 22, 24], ["prod"]

    def snapshot(at):
        put(warehouse, "prod", at, fleet(chance))
        put(warehouse, "prod", at, [event("a", "Rebooted", at)], kind="Event")
        put(warehouse, "other", at, fleet(chance))
        load(warehouse, NO_COPY)

    def on_time():
        taken.append(max(taken) + 2)
        snapshot(taken[-1])

    def late():
        snapshot(chance.uniform(min(taken), max(taken)))

    def forget():
        nodeledger.forget(warehouse, names[-1], hour(taken.pop(chance.randrange(1, len(taken)))), NO_COPY)

    def prune():
        nodeledger.prune(warehouse, hour(max(taken)), config=NO_COPY)
        poll()
        nodeledger.prune(warehouse, config=NO_COPY, undo=True)

    def rename():
        names.append("renamed")
        nodeledger.rename(warehouse, "prod", "renamed", NO_COPY)

    def rederive():
        nodeledger.rederive(warehouse, Config(duckdb="none", rules=[Rule(column="pool", label="rack")]))

    def backfill():
        for at in (1, 2):
            put(warehouse, "other", at, fleet(chance, BACKFILL), source=f"{BACKFILL}test")
        load(warehouse, NO_COPY)
        poll()
        nodeledger.undo_backfill(warehouse, "other", NO_COPY)

    def add_columns():
        older.close()
        on_time()

    def poll(often=0.7):
        with Reader(warehouse) as reader:
            for copy in copies:
                if chance.random() < often:
                    copy.poll(reader)

    older = without_column({"nodes": "machine_id", "images": "size_bytes"})
    with older:
        for at in taken:
            put(warehouse, "prod", at, fleet(chance))
        snapshot(20.5)
        copies = [Copy(name) for name in ("nodes", "labels", "images", "conditions", "kube_events")]
        poll(1)
        steps = [on_time, on_time, late, forget, prune, rename, rederive, backfill, add_columns]
        for step in chance.sample(steps, len(steps)):
            step()
            for copy in copies:
                copy.table = built_in().of_kinds[copy.table.name]
            poll(1 if step is add_columns else 0.7)
    poll(1)
    assert all(copy.rows for copy in copies)
    assert any(log.is_gathered for log in Warehouse(warehouse).manifest().feed.logs)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """Commit 2 changes a and leaves b. Commit 3 shows, late, that a had changed before."""
    folder = tmp_path_factory.mktemp("feed") / "warehouse"
    for at, token in ((0, "one"), (4, "two"), (2, "two")):
        put(folder, "prod", at, [node("a", labels={"token": token}), node("b")])
        load(folder, NO_COPY)
        shutil.copytree(folder, folder.with_name(f"after-{at}"))
    return folder


@pytest.fixture
def filled(template, warehouse):
    return shutil.copytree(template, warehouse)


def feed_of(warehouse, since, table="nodes"):
    """Commits are given by their place: 1 for the first, 2 for the second."""
    numbers, chosen = commit_numbers(warehouse), "change, commit, node_uid, hour(valid_from), hour(valid_to)"
    found = nodeledger.changes(table, numbers[since], warehouse).select(chosen).fetchall()
    return sorted(((change, numbers.index(commit), *rest) for change, commit, *rest in found), key=str)


def test_only_what_changed_comes(template):
    assert feed_of(template.with_name("after-4"), 1) == [("upsert", 2, "uid-a", 0, 4), ("upsert", 2, "uid-a", 4, None)]
    assert feed_of(template, 2) == [
        ("delete", 3, "uid-a", 4, None),
        ("upsert", 3, "uid-a", 0, 2),
        ("upsert", 3, "uid-a", 2, None),
    ]
    assert feed_of(template, 3) == feed_of(template, 1, "resources") == []


def test_the_manuals_recipe_keeps_a_copy(cli, template):
    copy = duckdb.connect()
    Path("changes.parquet").write_bytes(
        cli(
            "changes", "nodes", "--since", 0, "-o", "parquet", "--warehouse", template.with_name("after-4")
        ).stdout_bytes
    )
    copy.execute("create table nodes_copy as select * exclude (change, commit) from 'changes.parquet' limit 0")
    copy.execute("create table progress as select 0 as commit")
    for reached in (commit_numbers(template)[place] for place in (2, 3, 3)):
        copy.execute(re.search(r"```sql\n(.*?)```", PAGE, re.DOTALL)[1])
        assert copy.execute("from progress").fetchall() == [(reached,)]
        result = cli("changes", "nodes", "--since", reached, "-o", "parquet", "--warehouse", template)
        Path("changes.parquet").write_bytes(result.stdout_bytes)
    assert copy.execute("from nodes_copy order by all").fetchall() == rows(template, "from nodes_history order by all")


def test_the_manual_gives_each_tables_key():
    for table in (table for table in built_in().of_kinds.values() if table.role == "history"):
        [key] = re.findall(rf"^\| [^|]*`{table.name}`[^|]* \| (.*) \|$", PAGE, re.MULTILINE)
        whole = set(table.names) - {"valid_to"}
        stated = whole if key.startswith("Every") else {"valid_from", *re.findall(r"`(\w+)`", key)}
        assert stated == set(table.version_key), table.name


def test_the_command_streams_json_lines_and_names_what_is_wrong(cli, filled):
    printed = cli("changes", "labels", "--since", commit_numbers(filled)[2], "-o", "jsonl").stdout
    found = [json.loads(line) for line in printed.splitlines()]
    assert {(row["change"], row["key"], row["value"]) for row in found} == {
        ("delete", "token", None),
        ("upsert", "token", "one"),
        ("upsert", "token", "two"),
    }
    for table, since, status, cause in (
        ("node", 0, 2, '"nodes"'),
        ("nodes", -1, 2, "-1"),
        ("nodes", 10**30, 1, "from 0"),
    ):
        result = cli("changes", table, "--since", since)
        assert (result.exit_code, result.stdout, cause in result.stderr) == (status, "", True)


def test_a_change_is_kept_for_a_week_and_a_quiet_table_never_gets_too_old(filled, monkeypatch):
    for at, days in ((5, 6.9), (6, 7.1)):
        assert feed_of(filled, 1)
        monkeypatch.setattr(feed, "now", lambda days=days: now() + timedelta(days=days))
        put(filled, "prod", at, [node("a", labels={"token": str(at)}), node("b")])
        load(filled, NO_COPY)
    with pytest.raises(MustStartOver, match=r"too old.*start from 0"):
        feed_of(filled, 2)
    assert {row[1] for row in feed_of(filled, 3)} == {4, 5}
    assert feed_of(filled, 1, "resources") == []


def test_scrub_drops_the_feed_at_once(filled):
    before = commit_numbers(filled)[3]
    nodeledger.scrub(filled, "token", NO_COPY)
    with pytest.raises(MustStartOver, match="scrub"):
        nodeledger.changes("nodes", before, filled)
    assert list(filled.glob("data/changes/*")) == []
    assert feed_of(filled, 0) == [("upsert", 1, "uid-a", 0, None), ("upsert", 1, "uid-b", 0, None)]
    assert feed_of(filled, 1) == []


def test_commits_still_grow_after_a_repair_and_copies_start_again(filled, template):
    shutil.copy(template.with_name("after-0") / "manifest.json", filled)
    nodeledger.repair(filled, NO_COPY)
    with pytest.raises(MustStartOver, match="repair"):
        feed_of(filled, 3)
    assert {row[1] for row in feed_of(filled, 0)} == {4}


@pytest.mark.parametrize("days_later", [0, 8])
def test_after_a_restore_only_the_copies_that_were_ahead_start_again(template, warehouse, monkeypatch, days_later):
    monkeypatch.setattr(feed, "_MOST_SMALL_LOGS", 2)
    ahead, restored = commit_numbers(template)[3], shutil.copytree(template.with_name("after-4"), warehouse)
    quiet = Copy("resources")
    for at in range(5, 10):
        with pytest.raises(MustStartOver, match=r"restored|too old"):
            nodeledger.changes("nodes", ahead, restored)
        put(restored, "prod", at, [node("a", labels={"token": str(at)}), node("b")])
        load(restored, NO_COPY)
        with Reader(restored) as reader:
            quiet.poll(reader)
        monkeypatch.setattr(feed, "now", lambda at=at: now() + timedelta(days=days_later * at))
    if not days_later:
        assert [{row[1] for row in feed_of(restored, place)} for place in (2, 5)] == [{3, 4, 5, 6, 7}, {6, 7}]


def test_a_damaged_log_gives_no_wrong_answer_and_stops_no_load(filled, monkeypatch):
    monkeypatch.setattr(feed, "_MOST_SMALL_LOGS", 1)
    for file in filled.glob("data/changes/*"):
        file.write_bytes(b"")
    with pytest.raises(MustStartOver, match="damaged"):
        feed_of(filled, 1)
    put(filled, "prod", 9, [node("b")])
    load(filled, NO_COPY)
    with pytest.raises(MustStartOver):
        feed_of(filled, 2)
    assert feed_of(filled, 3) == [("upsert", 4, "uid-a", 2, 9)]


def test_format_1_gives_everything_and_starts_its_feed_when_it_is_migrated(tmp_path):
    warehouse, copy = unpack_format(1, tmp_path), Copy("nodes")
    with Reader(warehouse) as reader:
        assert copy.poll(reader)
        assert copy.poll(reader) == []
    load(warehouse, NO_COPY)
    with pytest.raises(MustStartOver, match="upgrade"):
        nodeledger.changes("nodes", copy.commit, warehouse)


def test_a_copy_of_format_2_goes_on_after_the_migration(tmp_path):
    warehouse, copy = unpack_format(2, tmp_path), Copy("labels")
    with Reader(warehouse) as reader:
        copy.poll(reader)
    copy.commit = Warehouse(warehouse).manifest().generation  # As 0.2.0 answered --since 0.
    put(warehouse, "new", 500, [node("a", labels={"rack": "1"})])
    load(warehouse, NO_COPY)
    with Reader(warehouse) as reader:
        assert copy.poll(reader)
