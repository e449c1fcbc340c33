"""Loading inbox entries into a transaction, a batch at a time."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import duckdb

from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.flatten.content import Unreadable
from nodeledger.flatten.policy import Policy
from nodeledger.load import admission, increments
from nodeledger.load.admission import Arrival
from nodeledger.load.append import append_sightings, stage_sightings
from nodeledger.load.backfilled import drop_from_ledger
from nodeledger.load.merge import merge, sql_for
from nodeledger.load.migrate import adopt_kinds
from nodeledger.load.plan import Plan, Receipt, Run, digest_of
from nodeledger.load.result import LoadResult, Progress
from nodeledger.load.rows import record, set_fingerprints, table_values
from nodeledger.load.stage import Stage
from nodeledger.load.states import restore_state
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.inbox import Entry, Reason
from nodeledger.warehouse.inbox_file import BadEntry
from nodeledger.warehouse.transaction import Transaction

_BATCH_OBJECTS = 250_000
_BATCH_ENTRIES = 20_000
PATCH_COLUMNS = {"cluster": "varchar", "object": "varchar", "starts": "timestamptz", "ends": "timestamptz"}
_RUN_COLUMNS = {"position": "integer", "cluster": "varchar", "starts": "timestamptz"}


class Unflattenable(Exception):
    """One snapshot cannot be flattened, though the disk and the warehouse are well."""


class Bug(Unflattenable):
    """The fault is not the snapshot's: what is wrong with content is found on purpose, and raises `Unreadable`."""


@contextmanager
def blaming_content() -> Iterator[None]:
    try:
        yield
    except (Unreadable, BadEntry, RecursionError, UnicodeError) as error:
        raise Unflattenable(str(error)) from error
    except (OSError, MemoryError, duckdb.Error, NodeledgerError, ImportError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in polars is not an Exception.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise Bug(f"{type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}: {error}") from error


class Loader:
    """Adds batches to a transaction, and what became of each entry to `result`."""

    def __init__(self, tx: Transaction, total: int, progress: Progress | None = None) -> None:
        self._tx = tx
        self._policy = Policy(tx.manifest.settings.keys, tx.manifest.rules, tx.manifest.scrubbed)
        self._progress, self._total = progress, total
        self.result = LoadResult()
        self.finished: list[str] = []
        """The entries to remove from the inbox once the transaction is committed."""

    def load(self, entries: list[Entry]) -> list[Entry]:
        """Returns the increments whose base is missing."""
        without_base: list[Entry] = []
        entries = self._declared(entries)
        while entries:
            batch, later = _first_batch(entries)
            waiting = self._load(batch)
            if len(waiting) == len(batch):
                without_base, waiting = without_base + waiting, []
            entries = waiting + later
        return without_base

    def record_gaps(self, entries: list[Entry]) -> None:
        """For increments that are given up on. Of each cluster and kind, the first says when the gap began."""
        firsts = {(each.cluster, each.kind): each for _, each in sorted(entries, key=_time, reverse=True)}
        tx = self._tx
        gaps = admission.place(tx, [Entry("", increments.gap_before(each)) for each in firsts.values()])
        new = [
            gap for gap in gaps if not gap.stored_status and not admission.out_of_reach(tx.manifest, gap.entry.attempt)
        ]
        record(tx, [(gap.entry.attempt, Receipt()) for gap in new])
        if any(gap.next_at for gap in new):
            tx.mark_correction()

    def _declared(self, entries: list[Entry]) -> list[Entry]:
        """Make the tables and columns that the snapshots of custom kinds need, and leave out those that cannot be."""
        refusals = {}
        for declared in dict.fromkeys(filter(None, (entry.attempt.declaration for entry in entries))):
            try:
                adopt_kinds(self._tx, [declared], is_newer=False)
            except UsageError as error:
                refusals[declared] = f"is refused, because of its collector's config. In {error}"
        for name, attempt in entries:
            if attempt.declaration in refusals:
                message = f"{admission.describe(attempt)} {refusals[attempt.declaration]}"
                self.result.set_aside[name] = Reason("declaration", message)
        return [entry for entry in entries if entry.attempt.declaration not in refusals]

    def _load(self, entries: list[Entry]) -> list[Entry]:
        identities = admission.Identities(self._tx, entries)
        new: list[Arrival] = []
        for arrival in admission.place(self._tx, entries):
            attempt = arrival.entry.attempt
            reason = admission.out_of_reach(self._tx.manifest, attempt)
            if arrival.replaces_backfill:
                arrival = arrival._replace(stored_status=None)
            if reason is None and arrival.stored_status is not None and not self._adds_to_stored(attempt):
                self._repeat(arrival)
            elif reason := reason or identities.admit(attempt):
                self.result.set_aside[arrival.entry.name] = reason
            else:
                new.append(arrival)
        self.result.warnings += identities.warnings
        new, waiting = increments.with_bases(self._tx, new)
        receipts = {a.entry.name: Receipt() for a in new if a.entry.attempt.status == "failed"}
        for kind in self._tx.registry.kinds:
            receipts |= self._merge([a for a in new if a.entry.attempt.kind == kind and a.entry.name not in receipts])
        done = [(arrival, receipts[arrival.entry.name]) for arrival in new if arrival.entry.name in receipts]
        drop_from_ledger(self._tx, [arrival.entry.attempt for arrival, _ in done if arrival.replaces_backfill])
        record(self._tx, [(arrival.entry.attempt, receipt) for arrival, receipt in done if not arrival.stored_status])
        for arrival, receipt in done:
            if receipt.object_count if arrival.stored_status else arrival.next_at:
                self._tx.mark_correction()
            is_repeat = arrival.stored_status and not receipt.object_count
            (self.result.repeated if is_repeat else self.result.loaded).append(arrival.entry.attempt)
            self.finished.append(arrival.entry.name)
        self._tx.drop_unused()
        if self._progress:
            self._progress(len(self.finished) + len(self.result.set_aside), self._total)
        judged = receipts.keys() | self.result.set_aside.keys() | self.result.bugs.keys()
        return waiting + [arrival.entry for arrival in new if arrival.entry.name not in judged]

    def _merge(self, arrivals: list[Arrival]) -> dict[str, Receipt]:
        """Merge the snapshots that can be flattened, halving the batch to find any that cannot."""
        if not arrivals:
            return {}
        files = dict(self._tx.manifest.files)
        try:
            if self._tx.registry.kinds[arrivals[0].entry.attempt.kind].is_append_only:
                return self._append([arrival.entry for arrival in arrivals])
            plan, _ = self._apply(arrivals)
        except Unflattenable as error:
            self._tx.manifest.files = files
            if len(arrivals) == 1:
                self._blame(arrivals[0].entry, error)
                return {}
            # The earlier half must go first: the ledger does not yet hold either, so it reaches over the later one.
            earlier, later = arrivals[: len(arrivals) // 2], arrivals[len(arrivals) // 2 :]
            receipts = self._merge(earlier)
            failed = {each.entry.attempt.cluster for each in earlier if each.entry.name not in receipts}
            return receipts | self._merge(
                [each for each in later if not (each.entry.attempt.increment and each.entry.attempt.cluster in failed)]
            )
        self.result.changed_objects += len(plan.patches)
        self.result.mass_endings += plan.mass_endings
        return plan.receipts

    def _append(self, entries: list[Entry]) -> dict[str, Receipt]:
        kind, since = self._tx.registry.kinds[entries[0].attempt.kind], entries[0].attempt.taken_at
        with blaming_content():
            staged = stage_sightings(self._tx, kind, self._policy, entries)
        added = append_sightings(self._tx, kind, staged, since) if staged else {}
        return {name: Receipt(added.get((attempt.cluster, attempt.taken_at), 0)) for name, attempt in entries}

    def _apply(self, arrivals: list[Arrival]) -> tuple[Plan, bool]:
        tx, kind = self._tx, arrivals[0].entry.attempt.kind
        since = arrivals[0].entry.attempt.taken_at
        for attempt in (arrival.entry.attempt for arrival in arrivals if arrival.is_interrupted):
            assert attempt.increment
            restore_state(tx, attempt.cluster, kind, attempt.increment.base_at, attempt.taken_at)
        runs = self._runs(arrivals, kind, since)
        with blaming_content(), Stage(tx, self._tx.registry.kinds[kind], self._policy) as stage:
            plan = Plan(tx, self._tx.registry.kinds[kind], self._policy, stage)
            for run in runs:
                plan.add(run)
            staged = stage.finish()
        self.result.warnings += [each for each in stage.warnings if each not in self.result.warnings]
        if not (plan.patches or plan.fingerprints):
            return plan, False
        patches = tx.values(PATCH_COLUMNS, plan.patches)
        changed = bool(plan.patches) and merge(tx, kind, patches, staged, since)
        set_fingerprints(tx, kind, patches, table_values(tx, "fingerprints", plan.fingerprints))
        return plan, changed

    def _runs(self, arrivals: list[Arrival], kind: str, since: datetime) -> list[Run]:
        tx, root = self._tx, self._tx.registry.kinds[kind].root
        by_end: dict[tuple[str, datetime | None], Run] = {}
        for arrival in arrivals:
            key = arrival.entry.attempt.cluster, arrival.next_at
            by_end.setdefault(key, Run(*key)).entries.append(arrival.entry)
        runs = list(by_end.values())
        if any(file.rows for file in tx.manifest.select(root.name, since=since)):
            clusters = {run.cluster for run in runs}
            starts = tx.values(
                _RUN_COLUMNS, ((n, r.cluster, r.entries[0].attempt.taken_at) for n, r in enumerate(runs))
            )
            known = tx.connection.execute(f"""
                with runs as ({starts}), root as ({tx.rows(root.name, since, clusters)}),
                    fingerprints as ({tx.rows("fingerprints", None, clusters)})
                {sql_for("known_objects", root, kind)}
            """)
            for position, uid, exact, canonical in known.fetchall():
                runs[position].known[uid] = exact, canonical
        return runs

    def _repeat(self, arrival: Arrival) -> None:
        entry, attempt = arrival.entry, arrival.entry.attempt
        try:
            # A backfilled snapshot gives way to whatever is stored.
            same = attempt.is_backfilled or (
                attempt.status == arrival.stored_status and (attempt.status == "failed" or self._is_stored(arrival))
            )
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
            digest = digest_of(tx.registry, arrival.entry.attempt, tx.warehouse.inbox.documents_of(arrival.entry))
        if digest == arrival.stored_digest or arrival.entry.attempt.increment:
            return digest == arrival.stored_digest
        files = dict(tx.manifest.files)
        _, changed = self._apply([arrival])
        tx.manifest.files = files
        return not changed

    def _adds_to_stored(self, attempt: Attempt) -> bool:
        return self._tx.registry.kinds[attempt.kind].is_append_only and attempt.status == "ok"

    def _blame(self, entry: Entry, error: Unflattenable) -> None:
        if isinstance(error, Bug):
            self.result.bugs[entry.name] = f"{admission.describe(entry.attempt)} met a bug in nodeledger ({error})."
            return
        self.result.set_aside[entry.name] = Reason(
            "unreadable",
            f"{admission.describe(entry.attempt)} cannot be loaded: {error}. The cluster's history is unchanged. "
            'The snapshot is kept in inbox/set-aside/, and "nodeledger load --retry" tries it again.',
        )


def _time(entry: Entry) -> datetime:
    return entry.attempt.taken_at


def _first_batch(entries: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """The earliest entries, and the rest. No two of a batch have one cluster, kind and instant."""
    batch: dict[object, Entry] = {}
    objects, later = 0, []
    for entry in sorted(entries, key=_time):
        attempt = entry.attempt
        key = attempt.cluster, attempt.kind, attempt.taken_at
        if key in batch or objects >= _BATCH_OBJECTS or len(batch) >= _BATCH_ENTRIES:
            later.append(entry)
        else:
            batch[key] = entry
            objects += attempt.document_count
    return list(batch.values()), later
