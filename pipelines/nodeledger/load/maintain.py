"""Changing the past on purpose: forget, retire, prune and rename. Each first loads what waits, and is one commit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

import msgspec

from nodeledger.config import NO_CONFIG, Config
from nodeledger.errors import NodeledgerError, UsageError, suggest
from nodeledger.load import admission
from nodeledger.load.batch import record, set_fingerprints
from nodeledger.load.commit import Change, transact
from nodeledger.load.merge import merge
from nodeledger.load.plan import Receipt
from nodeledger.load.run import take_inbox
from nodeledger.tables import HISTORY, KINDS, TABLES, tables_of
from nodeledger.times import CLOCK_SLACK, now, rfc3339
from nodeledger.warehouse.engine import literal, no_rows, scalar, timestamp
from nodeledger.warehouse.inbox import Attempt
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.transaction import Transaction


@dataclass
class Outcome:
    rows: dict[str, tuple[int, int]]
    """For each table whose size changed, its number of rows before and after."""
    affected: dict[str, int] = field(default_factory=dict)
    """For each table, how many rows were ended or altered where they stand."""
    warnings: list[str] = field(default_factory=list)
    is_behind: bool = False
    """parquet/ or the DuckDB file still shows what was there before."""


Work = Callable[[Transaction, Change], dict[str, int] | None]


def maintain(warehouse: Warehouse, config: Config, work: Work, *, dry_run: bool) -> Outcome:
    """A dry run does all the work in the scratch folder, so what it reports is what would happen."""
    warehouse.manifest()

    def sizes(tx: Transaction) -> dict[str, int]:
        return {name: sum(file.rows for file in tx.manifest.files[name]) for name in (*HISTORY, "snapshots")}

    def whole(tx: Transaction, change: Change) -> Outcome:
        # What waited would otherwise come in afterwards, under an old name or just after being forgotten.
        loaded = take_inbox(tx, change, once=True)
        before = sizes(tx)
        affected = work(tx, change) or {}
        changed = {name: (before[name], after) for name, after in sizes(tx).items() if after != before[name]}
        warnings = [*loaded.warnings, *(reason.message for reason in loaded.set_aside.values())]
        return Outcome(changed, {name: count for name, count in affected.items() if count}, warnings)

    outcome, change = transact(warehouse, config, whole, dry_run=dry_run)
    outcome.warnings += change.warnings
    outcome.is_behind = change.is_behind
    return outcome


def forget(
    warehouse: Warehouse, cluster: str, at: datetime, config: Config = NO_CONFIG, *, dry_run: bool = False
) -> Outcome:
    """Undo every attempt on a cluster at one instant, as if it had never been made."""

    def work(tx: Transaction, change: Change) -> None:
        ledger, moment = _ledger_of(tx, cluster), timestamp(at)
        attempts = tx.connection.execute(f"select kind, status from ({ledger}) where taken_at = {moment}").fetchall()
        if not attempts:
            nearest = (
                f"select distinct taken_at from ({ledger}) order by abs(epoch(taken_at) - epoch({moment})) limit 3"
            )
            times = sorted(rfc3339(time) for (time,) in tx.connection.execute(nearest).fetchall())
            raise NodeledgerError(f"{cluster} has no snapshot at {rfc3339(at)}. The nearest are at {', '.join(times)}.")
        for kind in sorted(kind for kind, status in attempts if status != "failed"):
            if (pruned := admission.horizon(tx.manifest, kind)) and at < pruned:
                raise NodeledgerError(
                    f"{cluster}: history before {rfc3339(pruned)} was pruned, so it cannot be changed."
                )
            following = f"select min(taken_at) from ({ledger}) where kind = ? and status <> 'failed' and taken_at > ?"
            _restore(tx, cluster, kind, at, scalar(tx.connection, following, [kind, at]))
        holders = [
            file for file in tx.manifest.select("snapshots", current=False, since=at) if file.low and file.low <= at
        ]
        others = f"select * from file where cluster <> {literal(cluster)} or taken_at <> {moment}"
        tx.rewrite(tx.connection, "snapshots", holders, others)

    return maintain(warehouse, config, work, dry_run=dry_run)


def _restore(tx: Transaction, cluster: str, kind: str, at: datetime, until: datetime | None) -> None:
    """Forgetting is a load whose input is the state just before `at`, for the objects that changed then."""
    moment, tables = timestamp(at), tables_of(kind)
    root, key = tables[0], tables[0].key

    def rows(table: str) -> str:
        return f"select * from ({tx.rows(table, at)}) where cluster = {literal(cluster)}"

    changed = " union ".join(
        f"""select cluster, {key} as object from ({rows(table.name)}) where {moment} in (valid_from, valid_to)
            {f"and kind = {literal(kind)}" if "kind" in table.names else ""}"""
        for table in tables
    )
    ends = timestamp(until) if until else "null::timestamptz"
    tx.connection.execute(
        f"create or replace table undone as select distinct *, {moment} as starts, {ends} as ends from ({changed})"
    )
    earlier = {
        table.name: f"""select * replace ({moment} as valid_from) from ({rows(table.name)}) where valid_from < {moment}
                        {f"and kind = {literal(kind)}" if "kind" in root.names else ""}"""
        for table in tables
    }
    merge(tx, kind, "select * from undone", earlier, at)
    set_fingerprints(tx, kind, "select * from undone", no_rows(TABLES["fingerprints"]))


def retire(
    warehouse: Warehouse, cluster: str, at: datetime | None = None, config: Config = NO_CONFIG, *, dry_run: bool = False
) -> Outcome:
    """End every open row of a cluster that is gone, with an empty snapshot of every kind. `forget` undoes it."""
    time = at or now()

    def work(tx: Transaction, change: Change) -> dict[str, int]:
        [(last, status)] = tx.connection.execute(
            f"select max(taken_at), arg_max(status, taken_at) from ({_ledger_of(tx, cluster)}) where status <> 'failed'"
        ).fetchall()
        if status == "retired":
            raise NodeledgerError(f'{cluster} was retired at {rfc3339(last)}. "nodeledger forget" undoes that.')
        if time > now() + CLOCK_SLACK and not (last and last > now()):
            raise UsageError(f"{rfc3339(time)} is in the future. Retire {cluster} once it is gone.")
        if last and time <= last:
            raise NodeledgerError(f"{cluster} has a snapshot at {rfc3339(last)}, so it can only be retired after that.")
        attempts = [Attempt(cluster, kind, time, "retired", source="retire") for kind in KINDS]
        if refusal := next(filter(None, (admission.out_of_reach(tx.manifest, attempt) for attempt in attempts)), None):
            raise NodeledgerError(refusal.message)
        mine = {
            name: f"select * from ({tx.scan(tx.manifest.current(name))}) where cluster = {literal(cluster)}"
            for name in HISTORY
        }
        ended = {name: scalar(tx.connection, f"select count(*) from ({query})") for name, query in mine.items()}
        for kind in KINDS:
            root = tables_of(kind)[0]
            patches = f"""select cluster, {root.key} as object, {timestamp(time)} as starts, null::timestamptz as ends
                          from ({mine[root.name]}) {f"where kind = {literal(kind)}" if "kind" in root.names else ""}"""
            merge(tx, kind, patches, {}, time)
            set_fingerprints(tx, kind, patches, no_rows(TABLES["fingerprints"]))
        record(tx, [(attempt, Receipt(0)) for attempt in attempts])
        return ended

    return maintain(warehouse, config, work, dry_run=dry_run)


def prune(
    warehouse: Warehouse,
    before: datetime,
    tables: tuple[str, ...] = (),
    config: Config = NO_CONFIG,
    *,
    dry_run: bool = False,
) -> Outcome:
    """Drop the versions that ended before a time: of some tables, or of all of them along with the ledger."""
    for name in tables:
        if name not in HISTORY:
            raise UsageError(f'"{name}" is not a history table. {suggest(name, HISTORY)}')
    if "nodes" in tables:
        raise UsageError(
            "The other tables' rows belong to those of nodes, so it cannot be pruned alone. Leave out --table."
        )
    if before > now():
        raise UsageError(f"{rfc3339(before)} is in the future, and every snapshot before it would be refused.")

    def work(tx: Transaction, change: Change) -> None:
        moment = timestamp(before)
        for name in tables or HISTORY:
            old = [file for file in tx.manifest.select(name, current=False) if file.low and file.low < before]
            tx.replace(name, (file for file in old if file.high and file.high < before), [])
            straddling = (file for file in old if file.high and file.high >= before)
            tx.rewrite(tx.connection, name, straddling, f"select * from file where valid_to >= {moment}")
            tx.manifest.horizons = tx.manifest.horizons | {name: max(before, tx.manifest.horizons.get(name, before))}
        if not tables:
            # The last good snapshot before the horizon stays: it is the observation of what was there at that time.
            tx.connection.execute(f"""
                create table anchors as
                select cluster, kind, max(taken_at) as anchor_at from ({tx.rows("snapshots")})
                where status <> 'failed' and taken_at < {moment} group by all
            """)
            tx.rewrite(
                tx.connection,
                "snapshots",
                (file for file in tx.manifest.select("snapshots", current=False) if file.low and file.low < before),
                f"""select file.* from file left join anchors using (cluster, kind)
                    where taken_at >= least(anchor_at, {moment})""",
            )

    return maintain(warehouse, config, work, dry_run=dry_run)


def rename(warehouse: Warehouse, old: str, new: str, config: Config = NO_CONFIG, *, dry_run: bool = False) -> Outcome:
    """Give a cluster's whole history another name, which no cluster may have yet."""
    if not new:
        raise UsageError("The new name is empty.")

    def work(tx: Transaction, change: Change) -> dict[str, int]:
        _ledger_of(tx, old)
        if scalar(tx.connection, f"select count(*) from ({tx.rows('snapshots')}) where cluster = ?", [new]):
            raise NodeledgerError(f'"{new}" already has a history. Choose another name, or forget its snapshots first.')
        renamed = f"select * replace (if(cluster = {literal(old)}, {literal(new)}, cluster) as cluster) from file"
        counts = dict.fromkeys((*HISTORY, "snapshots", "fingerprints"), 0)
        for name in counts:
            for file in list(tx.manifest.files[name]):
                if found := scalar(tx.connection, f"select count(*) from ({tx.scan([file])}) where cluster = ?", [old]):
                    tx.rewrite(tx.connection, name, [file], renamed)
                    counts[name] += found
        settings = tx.manifest.settings
        tags = {new: settings.tags[old]} if old in settings.tags else {}
        tx.manifest.settings = msgspec.structs.replace(
            settings,
            tags=tags | {name: given for name, given in settings.tags.items() if name != old},
            pool_clusters={key: new if name == old else name for key, name in settings.pool_clusters.items()},
        )
        del counts["fingerprints"]
        return counts

    return maintain(warehouse, config, work, dry_run=dry_run)


def _ledger_of(tx: Transaction, cluster: str) -> str:
    ledger = tx.rows("snapshots")
    known = [name for (name,) in tx.connection.execute(f"select distinct cluster from ({ledger})").fetchall()]
    if cluster not in known:
        raise NodeledgerError(f'There is no cluster "{cluster}" in {tx.warehouse}. {suggest(cluster, known)}')
    return f"select * from ({ledger}) where cluster = {literal(cluster)}"
