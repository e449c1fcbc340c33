"""A folder that shows an auditor what a report said, what it was made from, and what it could not see."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nodeledger.analytics.answers import Answer
from nodeledger.analytics.connection import Reader
from nodeledger.analytics.request import OPTIONS, Options, read_options
from nodeledger.analytics.selection import Selection
from nodeledger.analytics.unobserved import Span, doubts, left_of
from nodeledger.errors import UsageError
from nodeledger.formatting import as_json, csv_line
from nodeledger.times import now
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import records

_CONTENTS = {"software_matches": "advisories", "imported_support_dates": "support_dates"}


def check_folder(folder: Path) -> None:
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise UsageError(f"--evidence: {folder} is there already, and evidence is never replaced. Name a new folder.")


def write_evidence(reader: Reader, answer: Answer, options: Options, folder: Path) -> None:
    """The folder appears whole, or not at all."""
    check_folder(folder)
    folder = folder.resolve()
    files: dict[str, Iterable[str]] = {
        "rows.csv": _csv(answer.columns, answer.rows),
        "rows.jsonl": (as_json(dict(zip(answer.columns, row, strict=True))) + "\n" for row in answer.rows),
        "query.sql": [answer.query.sql],
        "periods.csv": _csv(["cluster", "from", "to", "was_observed", "cause"], _periods(reader, answer)),
        "evidence.json": [as_json(_described(reader, answer, options), indent=2) + "\n"],
    }
    draft = folder.with_name(f".{uuid.uuid4().hex}.partial")
    draft.mkdir(parents=True)
    try:
        sums = []
        for name, lines in files.items():
            with (draft / name).open("w+b") as file:
                file.writelines(line.encode() for line in lines)
                file.seek(0)
                sums.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\n")
        (draft / "SHA256SUMS").write_bytes("".join(sums).encode())
        draft.replace(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _csv(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    yield csv_line(names)
    yield from map(csv_line, rows)


def _periods(reader: Reader, answer: Answer) -> Iterator[tuple[str, datetime, datetime, bool, str | None]]:
    """Of the report's range. For a report of one time, of each cluster's record up to then."""
    if not answer.clusters:
        return
    selection, start, stop, gaps = (
        Selection(reader, answer.clusters),
        answer.query.start,
        answer.query.stop,
        answer.gaps,
    )
    if not (start and stop and start < stop):
        stop = stop or now().replace(microsecond=0)
        start = min([stop, *(cluster.first_ok_at for cluster in selection.clusters if cluster.first_ok_at)])
        gaps = doubts(selection, start, stop).gaps
    for cluster in selection.clusters:
        unseen = gaps.get(cluster.name, []) if cluster.last_ok_at else [Span(start, stop, "never observed")]
        seen = left_of(start, stop, [gap[:2] for gap in unseen]) if start < stop or not unseen else []
        for low, high, cause in sorted([*unseen, *(Span(*each, "") for each in seen)]):
            yield cluster.name, low, high, not cause, cause or None


def _described(reader: Reader, answer: Answer, options: Options) -> dict[str, Any]:
    request, manifest = read_options(options), reader.manifest
    read = catalog.needed_by(answer.query.sql, reader.registry)
    sources = (
        "from imported_sources select * exclude (products) where list_contains(?::varchar[], content) order by all"
    )
    clusters = """select cluster, state, first_ok_at, last_ok_at, server_version from clusters
        where list_contains(?::varchar[], cluster) order by cluster"""
    contents = [content for table, content in _CONTENTS.items() if table in read]
    described = {
        "report": answer.report.name,
        "question": answer.report.question,
        "options": {flag: getattr(request, field) for field, (flag, *_) in OPTIONS.items() if request.has(field)},
        "from": answer.query.start,
        "to": answer.query.stop,
        "rows": len(answer.rows),
        "notes": answer.notes,
        "warnings": answer.warnings,
        "cannot_tell": answer.untold,
        "created_at": now(),
        "nodeledger_version": version("nodeledger"),
        "warehouse": str(reader.warehouse),
        "commit": manifest.generation,
        "committed_at": manifest.committed_at,
        "clusters": records(reader.prepared(clusters), clusters, [answer.clusters]),
        "sources": records(reader.prepared(sources), sources, [contents]),
    }
    if "bill_charges" in read:
        described["bills"] = records(reader.prepared("bills"), "from bills order by all")
    if "prices" in read:
        described["prices"] = records(reader.prepared("prices"), "from prices order by all")
    return described
