"""Reading a command's exports before the warehouse is locked, and settling which counts where two overlap."""

import glob
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow.parquet

from nodeledger.extract.costs import frames
from nodeledger.extract.costs.bills import Export, Period, Rows
from nodeledger.extract.costs.deliveries import Delivery
from nodeledger.extract.costs.sheets import BadSheet
from nodeledger.load.result import Progress
from nodeledger.package_data import statement
from nodeledger.times import rfc3339
from nodeledger.warehouse.engine import Connection, open_engine, scan

_SORTS = ("charges", "totals")


@dataclass
class Part:
    file: Path
    delivery: int
    number: int
    scratch: Path
    counts: dict[Period, tuple[int, float]] = field(default_factory=dict)
    """Each period's rows and their cost."""
    digest: int = 0

    def staged(self, sort: str) -> Path:
        """A scratch Parquet file with its charges for instances, or its totals."""
        return self.scratch / f"{self.number}-{sort}.parquet"


@dataclass
class Bill:
    layers: list[list[Part]] = field(default_factory=list)
    """The parts of one layer add up, and each layer replaces what it holds of those before it."""
    warnings: list[str] = field(default_factory=list)


def stage_bill(deliveries: list[Delivery], scratch: Path, progress: Progress | None = None) -> Bill:
    """Raises BadSheet for any file, since the others may hold only a part of an instance's hour."""
    bill, parts, read = Bill(), dict[int, Part](), dict[int, Path]()
    files = [(at, file) for at, delivery in enumerate(deliveries) for file in delivery.files]
    for number, (at, file) in enumerate(files):
        export = Export(file)
        try:
            part = _staged(Part(file, at, number, scratch), export.read(frames.by_columns(export.sheet)))
        except BadSheet:  # Row by row, it either turns out to be sound, or the message can name the line.
            part = _staged(Part(file, at, number, scratch), export.read(frames.by_rows(export.sheet)))
        same = read.setdefault(part.digest, file)
        if part.counts and same is not file and not deliveries[at].manifest:
            bill.warnings.append(f"{file} has the same rows as {same}, so it was passed over.")
        elif part.counts:
            parts[number] = part
        if progress:
            progress(number + 1, len(files))
    layer_of = {part.delivery: 0 for part in parts.values()}
    if len(parts) > 1:
        with open_engine(temp_directory=str(scratch / "spill"), memory_limit="400MB") as engine:
            engine.execute(statement("load/bills/macros"))
            for sort in _SORTS:
                engine.execute(f"create view staged_{sort} as {staged_rows([*parts.values()], sort)}")
            layer_of = _layers(engine, deliveries, [*layer_of], bill.warnings)
            unlisted = [at for at in layer_of if not deliveries[at].manifest and deliveries[at].files[1:]]
            for one, other in engine.execute(statement("load/bills/repeated"), [unlisted]).fetchall():
                raise _overlap(parts[one].file, parts[other].file, "the same charges")
    for layer in sorted({*layer_of.values()}):
        bill.layers.append([part for part in parts.values() if layer_of.get(part.delivery) == layer])
    return bill


def staged_rows(parts: list[Part], sort: str) -> str:
    return scan(glob.escape(str(part.staged(sort))) for part in parts)


def _staged(part: Part, stretches: Iterator[Rows]) -> Part:
    with ExitStack() as files:
        writers: dict[str, pyarrow.parquet.ParquetWriter] = {}
        for rows in stretches:
            for sort in _SORTS:
                table = getattr(rows, sort).with_columns(delivery=part.delivery, part=part.number).to_arrow()
                if sort not in writers:
                    sink = files.enter_context(part.staged(sort).open("wb"))
                    writers[sort] = files.enter_context(pyarrow.parquet.ParquetWriter(sink, table.schema))
                writers[sort].write_table(table)
            for period, count, cost in rows.counts:
                had = part.counts.get(period, (0, 0))
                part.counts[period] = had[0] + count, had[1] + cost
            part.digest = (part.digest + rows.digest) % 2**64
    return part


def _layers(engine: Connection, deliveries: list[Delivery], numbers: list[int], warnings: list[str]) -> dict[int, int]:
    """For each delivery that counts, a number that is above those of the older ones that it overlaps."""
    overlaps = engine.execute(statement("load/bills/overlaps")).fetchall() if len(numbers) > 1 else []
    layer_of = dict.fromkeys(numbers, 0)
    for one, other, *_ in overlaps:
        for new, old in ((deliveries[one], other), (deliveries[other], one)):
            is_undated = not (new.made_at and deliveries[old].made_at)
            if old in layer_of and is_undated and new.left_out.issuperset(deliveries[old].files):
                del layer_of[old]
                warnings.append(f"{deliveries[old]} overlaps what {new.manifest} lists, so it was passed over.")
    ordered = []
    for one, other, instance, time in overlaps:
        if one in layer_of and other in layer_of:
            first, second = deliveries[one].made_at, deliveries[other].made_at
            if not (first and second and first != second):
                raise _overlap(deliveries[one], deliveries[other], f"charges for {instance} at {rfc3339(time)}")
            ordered.append((first, one, other) if first < second else (second, other, one))
    for _, old, new in sorted(ordered):
        layer_of[new] = max(layer_of[new], layer_of[old] + 1)
    for old in sorted({old for _, old, _ in ordered}):
        warnings.append(f"{deliveries[old]} is of an older run, so it counts only where no newer one has a charge.")
    return layer_of


def _overlap(one: object, other: object, what: str) -> BadSheet:
    return BadSheet(
        f"{one} and {other} both hold {what}, and no manifest says which counts. Nothing was imported. If they are two "
        "exports, import the older first and then the newer. If they are parts of one, join them into one file."
    )
