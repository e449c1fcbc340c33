"""Reading a command's exports before the warehouse is locked, and settling which counts where two overlap."""

import glob
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from nodeledger.extract.costs.bills import Charge, Export, Period, Totals
from nodeledger.extract.costs.deliveries import Delivery
from nodeledger.extract.costs.sheets import BadSheet
from nodeledger.load.result import Progress
from nodeledger.package_data import statement
from nodeledger.times import rfc3339
from nodeledger.warehouse.engine import Connection, open_engine, scan

_TIME = pa.timestamp("us", "UTC")
_STAGED = pa.schema(
    {
        "billing_account": pa.string(),
        "billing_period": _TIME,
        "currency": pa.string(),
        "instance_key": pa.string(),
        "starts_at": _TIME,
        "ends_at": _TIME,
        "sku": pa.string(),
        "is_correction": pa.bool_(),
        "cost": pa.string(),
        "delivery": pa.int32(),
        "part": pa.int32(),
    }
)


@dataclass
class Part:
    file: Path
    delivery: int
    staged: Path
    """A scratch Parquet file with its charges for instances."""
    totals: dict[Period, Totals]


@dataclass
class Bill:
    layers: list[list[Part]] = field(default_factory=list)
    """The parts of one layer add up, and each layer replaces what it holds of those before it."""
    times: set[datetime] = field(default_factory=set)
    """When the charges start and end."""
    warnings: list[str] = field(default_factory=list)


def stage_bill(deliveries: list[Delivery], scratch: Path, progress: Progress | None = None) -> Bill:
    """Raises BadSheet for any file, since the others may hold only a part of an instance's hour."""
    bill, parts, read = Bill(), dict[int, Part](), dict[bytes, Path]()
    files = [(at, file) for at, delivery in enumerate(deliveries) for file in delivery.files]
    for number, (at, file) in enumerate(files):
        export, staged = Export(file), scratch / f"{number}.parquet"
        _write(export.charges(), staged, at, number)
        same = read.setdefault(export.digest.digest(), file)
        if export.totals and same is not file and not deliveries[at].manifest:
            bill.warnings.append(f"{file} has the same rows as {same}, so it was passed over.")
        elif export.totals:
            parts[number] = Part(file, at, staged, export.totals)
            bill.times |= export.times
        if progress:
            progress(number + 1, len(files))
    layer_of = {part.delivery: 0 for part in parts.values()}
    if len(parts) > 1:
        with open_engine(temp_directory=str(scratch / "spill")) as engine:
            engine.execute(f"{statement('load/bills/macros')}; create view staged as {staged_rows([*parts.values()])}")
            layer_of = _layers(engine, deliveries, [*layer_of], bill.warnings)
            unlisted = [at for at in layer_of if not deliveries[at].manifest]
            for one, other in engine.execute(statement("load/bills/repeated"), [unlisted]).fetchall():
                raise _overlap(parts[one].file, parts[other].file, "the same charges")
    for layer in sorted({*layer_of.values()}):
        bill.layers.append([part for part in parts.values() if layer_of.get(part.delivery) == layer])
    return bill


def staged_rows(parts: list[Part]) -> str:
    """Decimals add up the same in any order, so that a repeated import changes nothing."""
    files = scan(glob.escape(str(part.staged)) for part in parts)
    return f"select * replace (cost::decimal(38, 15) as cost) from ({files})"


def _write(charges: Iterator[Charge], path: Path, *numbers: int) -> None:
    with path.open("wb") as sink, pyarrow.parquet.ParquetWriter(sink, _STAGED) as writer:
        while rows := [
            (*c.period, *c[1:-1], None if c.cost is None else f"{c.cost:f}", *numbers) for c in islice(charges, 100_000)
        ]:
            writer.write_table(pa.table(list(map(list, zip(*rows, strict=True))), schema=_STAGED))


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
