"""From a batch of snapshots of one kind to the patches that they make. Only what changed is flattened."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import msgspec
from xxhash import xxh3_128_hexdigest

from nodeledger.flatten import content
from nodeledger.flatten.policy import Policy
from nodeledger.kind import Kind
from nodeledger.load.result import MassEnding
from nodeledger.load.stage import Stage
from nodeledger.registry import Registry
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.inbox import Entry
from nodeledger.warehouse.inbox_file import Document
from nodeledger.warehouse.transaction import Transaction

Fingerprint = tuple[str | None, str | None]
"""The exact one and the canonical one."""


class Receipt(NamedTuple):
    """What the ledger says of a snapshot's content. An object that a file repeats counts once."""

    object_count: int | None = None
    digest: str | None = None


@dataclass
class Run:
    """Snapshots of one cluster, in order, with no stored snapshot between them. So one stored state lies under all."""

    cluster: str
    ends: datetime | None
    entries: list[Entry] = field(default_factory=list)
    known: dict[str, Fingerprint] = field(default_factory=dict)


class Plan:
    def __init__(self, tx: Transaction, kind: Kind, policy: Policy, stage: Stage) -> None:
        self._tx, self._kind, self._policy, self._stage = tx, kind, policy, stage
        self.patches: list[tuple[str, str, datetime, datetime | None]] = []
        self.fingerprints: list[tuple[str, str, str, str | None, str | None, datetime]] = []
        self.receipts: dict[str, Receipt] = {}
        self.mass_endings: list[MassEnding] = []

    def add(self, run: Run) -> None:
        """A patch lasts until its object next changes, so a backfill flattens a steady node once."""
        state = dict(run.known)
        uid_of = {exact: uid for uid, (exact, _) in state.items()} if self._kind.allow else {}
        patched_since: dict[str, datetime] = {}

        def cut(uid: str, time: datetime, *, reopen: bool) -> None:
            if uid in patched_since:
                self.patches.append((run.cluster, uid, patched_since.pop(uid), time))
            if reopen:
                patched_since[uid] = time

        for entry in run.entries:
            time, increment, before = entry.attempt.taken_at, entry.attempt.increment, len(state)
            seen: dict[str, bytes] = {}
            for document in self._tx.warehouse.inbox.documents_of(entry):
                if quick := content.quick_hash(self._kind, document):
                    uid = uid_of.get(content.exact_fingerprint(quick, self._policy))
                    if uid and state.get(uid) is run.known[uid]:
                        seen[uid] = quick
                        continue
                found = content.identify(self._kind, document)
                uid, exact = found.uid, content.exact_fingerprint(found.exact, self._policy)
                was_exact, was_canonical = state.get(uid, (None, None))
                if was_exact != exact:
                    parsed = content.parse(self._kind, found, self._policy)
                    canonical = content.canonical_fingerprint(parsed, self._policy)
                    state[uid] = exact, canonical
                    if was_canonical != canonical:
                        if uid in seen:
                            raise content.Unreadable(f'it holds two different objects with the identity "{uid}"')
                        cut(uid, time, reopen=True)
                        self._stage.add(run.cluster, uid, parsed, time, len(found.text))
                seen[uid] = found.exact
            gone = (set(increment.gone) if increment else state.keys()) - seen.keys()
            if increment and (not gone <= state.keys() or len(state) - len(gone) != entry.attempt.object_count):
                raise content.Unreadable("its changes do not fit the snapshot before it")
            for uid in gone:
                del state[uid]
                cut(uid, time, reopen=uid in run.known)
            self.receipts[entry.name] = Receipt(len(state), _digest(entry.attempt, seen.values()))
            if self._kind.is_primary and entry.attempt.status == "ok" and len(gone) * 2 > before:
                self.mass_endings.append(MassEnding(run.cluster, time, len(gone), before))

        self.patches += [(run.cluster, uid, starts, run.ends) for uid, starts in patched_since.items()]
        if run.ends is None:
            self.fingerprints += [
                (run.cluster, self._kind.name, uid, *fingerprint, time)
                for uid, fingerprint in state.items()
                if uid in patched_since or fingerprint != run.known[uid]
            ]


def digest_of(registry: Registry, attempt: Attempt, documents: Iterable[Document]) -> str:
    identified = (content.identify(registry.kinds[attempt.kind], document) for document in documents)
    return _digest(attempt, {found.uid: found.exact for found in identified}.values())


def _digest(attempt: Attempt, hashes: Iterable[bytes]) -> str:
    """An increment is known by its base, since no other watch has a snapshot at that instant."""
    return xxh3_128_hexdigest(msgspec.json.encode(attempt.increment) if attempt.increment else b"".join(sorted(hashes)))
