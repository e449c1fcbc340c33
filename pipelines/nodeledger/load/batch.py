"""Loading one batch of inbox entries into a transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import duckdb

from nodeledger.flatten.policy import Policy
from nodeledger.load import admission
from nodeledger.load.admission import Arrival
from nodeledger.load.merge import merge, sql_for
from nodeledger.load.plan import Fingerprint, Plan, Receipt, Run, digest_of
from nodeledger.load.result import LoadResult, Progress
from nodeledger.load.stage import Stage
from nodeledger.tables import KINDS, TABLES
from nodeledger.warehouse.engine import literal
from nodeledger.warehouse.inbox import Attempt, Entry, Reason
from nodeledger.warehouse.transaction import Transaction

PATCH_COLUMNS = {"cluster": "varchar", "object": "varchar", "starts": "timestamptz", "ends": "timestamptz"}
_RUN_COLUMNS = {"position": "integer", "cluster": "varchar", "starts": "timestamptz"}


class Unflattenable(Exception):
    """Something is wrong with a snapshot's content, as opposed to the disk or the warehouse."""


@contextmanager
def blaming_content() -> Iterator[None]:
    try:
        yield
    except (OSError, MemoryError, duckdb.Error, ImportError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in polars is not an Exception.
        raise Unflattenable(str(error) or type(error).__name__) from error


class Loader:
    """Adds batches to a transaction, and what became of each entry to `result`."""

    def __init__(self, tx: Transaction, total: int, progress: Progress | None = None) -> None:
        self._tx = tx
        self._policy = Policy(tx.manifest.settings.keys, tx.manifest.rules, tx.manifest.scrubbed)
        self._progress, self._total = progress, total
        self.result = LoadResult()
        self.finished: list[str] = []
        """The entries to remove from the inbox once the transaction is committed."""

    def load(self, entries: list[Entry]) -> None:
        """No two of the entries may have one cluster, kind and time."""
        identities = admission.Identities(self._tx, entries)
        new: list[Arrival] = []
        for arrival in admission.place(self._tx, entries):
            attempt = arrival.entry.attempt
            reason = admission.out_of_reach(self._tx.manifest, attempt)
            if reason is None and arrival.twin_status is not None:
                self._repeat(arrival)
            elif reason := reason or identities.admit(attempt):
                self.result.set_aside[arrival.entry.name] = reason
            else:
                new.append(arrival)
        self.result.warnings += identities.warnings
        receipts = {a.entry.name: Receipt() for a in new if a.entry.attempt.status == "failed"}
        for kind in KINDS:
            receipts |= self._merge([a for a in new if a.entry.attempt.kind == kind and a.entry.name not in receipts])
        loaded = [arrival.entry for arrival in new if arrival.entry.name in receipts]
        record(self._tx, [(entry.attempt, receipts[entry.name]) for entry in loaded])
        self.result.loaded += [entry.attempt for entry in loaded]
        self.finished += [entry.name for entry in loaded]
        self._tx.drop_unused()
        if self._progress:
            self._progress(len(self.finished) + len(self.result.set_aside), self._total)

    def _merge(self, arrivals: list[Arrival]) -> dict[str, Receipt]:
        """Merge the snapshots that can be flattened, halving the batch to find any that cannot."""
        if not arrivals:
            return {}
        try:
            plan, _ = self._apply(arrivals)
        except Unflattenable as error:
            if len(arrivals) == 1:
                self._blame(arrivals[0].entry, error)
                return {}
            # The earlier half must go first: the ledger does not yet hold either, so it reaches over the later one.
            return self._merge(arrivals[: len(arrivals) // 2]) | self._merge(arrivals[len(arrivals) // 2 :])
        self.result.changed_objects += len(plan.patches)
        self.result.mass_endings += plan.mass_endings
        return plan.receipts

    def _apply(self, arrivals: list[Arrival]) -> tuple[Plan, bool]:
        tx, kind = self._tx, arrivals[0].entry.attempt.kind
        since = arrivals[0].entry.attempt.taken_at
        runs = self._runs(arrivals, kind, since)
        with blaming_content(), Stage(tx, kind, self._policy) as stage:
            plan = Plan(tx, kind, self._policy, stage)
            for run in runs:
                plan.add(run)
            staged = stage.finish()
        if not (plan.patches or plan.fingerprints):
            return plan, False
        patches = tx.values(PATCH_COLUMNS, plan.patches)
        changed = bool(plan.patches) and merge(tx, kind, patches, staged, since)
        set_fingerprints(tx, kind, patches, table_values(tx, "fingerprints", plan.fingerprints))
        return plan, changed

    def _runs(self, arrivals: list[Arrival], kind: str, since: datetime) -> list[Run]:
        tx, root = self._tx, TABLES[KINDS[kind].table]
        by_end: dict[tuple[str, datetime | None], Run] = {}
        for arrival in arrivals:
            key = arrival.entry.attempt.cluster, arrival.next_at
            by_end.setdefault(key, Run(*key)).entries.append(arrival.entry)
        runs = list(by_end.values())
        if any(file.rows for file in tx.manifest.select(root.name, since=since)):
            starts = tx.values(
                _RUN_COLUMNS, ((n, r.cluster, r.entries[0].attempt.taken_at) for n, r in enumerate(runs))
            )
            known = tx.connection.execute(f"""
                with runs as ({starts}), root as ({tx.rows(root.name, since)}),
                    fingerprints as ({tx.rows("fingerprints")})
                {sql_for("known_objects", root, kind)}
            """)
            for position, uid, exact, canonical in known.fetchall():
                runs[position].known[uid] = Fingerprint(exact, canonical)
        return runs

    def _repeat(self, arrival: Arrival) -> None:
        entry, attempt = arrival.entry, arrival.entry.attempt
        try:
            same = attempt.status == arrival.twin_status and (attempt.status == "failed" or self._is_stored(arrival))
        except Unflattenable as error:
            return self._blame(entry, error)
        if same:
            self.result.repeated.append(attempt)
            self.finished.append(entry.name)
        else:
            self.result.set_aside[entry.name] = admission.conflict(self._tx.warehouse, attempt)
        return None

    def _is_stored(self, arrival: Arrival) -> bool:
        """The digest settles most repeats. One that is spelled another way is merged on trial."""
        tx = self._tx
        with blaming_content():
            digest = digest_of(arrival.entry.attempt.kind, tx.warehouse.inbox.documents(arrival.entry.name))
        if digest == arrival.twin_digest:
            return True
        files = dict(tx.manifest.files)
        _, changed = self._apply([arrival])
        tx.manifest.files = files
        return not changed

    def _blame(self, entry: Entry, error: Unflattenable) -> None:
        self.result.set_aside[entry.name] = Reason(
            "unreadable",
            f"{admission.describe(entry.attempt)} was set aside: {error}. The cluster's history is unchanged. "
            '"nodeledger load --retry" tries it again.',
        )


def record(tx: Transaction, attempts: list[tuple[Attempt, Receipt]]) -> None:
    """Add attempts to the ledger."""
    names = TABLES["snapshots"].names
    rows = [
        [getattr(receipt if name in Receipt._fields else attempt, name) for name in names]
        for attempt, receipt in attempts
    ]
    if rows:
        tx.append(tx.connection, "snapshots", table_values(tx, "snapshots", rows))


def table_values(tx: Transaction, table: str, rows: Sequence[Sequence[object]]) -> str:
    return tx.values({column.name: column.sql_type for column in TABLES[table].columns}, rows)


def set_fingerprints(tx: Transaction, kind: str, patches: str, new: str) -> None:
    """A fingerprint vouches for its object from valid_from on, so any patch to the object drops it."""
    tx.set_current(
        tx.connection,
        "fingerprints",
        f"""with new as ({new}), outdated as (
                select cluster, {literal(kind)} as kind, object as uid from ({patches})
                union all select cluster, kind, uid from new
            )
            select * from ({tx.rows("fingerprints")}) anti join outdated using (cluster, kind, uid)
            union all select * from new""",
    )
