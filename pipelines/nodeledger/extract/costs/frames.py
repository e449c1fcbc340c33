"""A sheet's wanted columns as frames of text, which have the cells of `Sheet.rows` and the column `line`."""

import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import IO, Any

import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from nodeledger.extract.costs.sheets import NULLS, BadSheet, Sheet, texts

_ROWS, _TAIL_BYTES = 100_000, 2**17


def by_rows(sheet: Sheet) -> Iterator[pl.DataFrame]:
    """This reads whatever a spreadsheet saves, and knows each row's line."""
    rows, schema = sheet.rows(), {"line": pl.Int64} | dict.fromkeys(sheet.columns, pl.String)
    while chunk := [(line, *cells) for line, cells in islice(rows, _ROWS)]:
        yield pl.DataFrame(chunk, schema, orient="row")


def by_columns(sheet: Sheet) -> Iterator[pl.DataFrame]:
    """Many times as fast, for Parquet and for UTF-8 with one whole row on each line. Raises BadSheet for any other."""
    batches = _of_csv(sheet) if sheet.delimiter else _of_parquet(sheet)
    cell = pl.all().str.strip_chars()
    absent = {name: pl.lit("") for name in sheet.columns if name not in sheet.places}
    try:
        with ThreadPoolExecutor(1) as reading:
            coming = reading.submit(_gathered, batches)
            while (table := coming.result()) is not None:
                coming = reading.submit(_gathered, batches)
                frame = pl.DataFrame(table).select(pl.when(~cell.is_in(NULLS)).then(cell).otherwise(pl.lit("")))
                if frame.select(pl.any_horizontal(pl.all().str.starts_with('"')).any()).item():
                    raise ValueError("a space comes before a quote")
                yield frame.with_columns(**absent, line=0)
    except (ValueError, OSError, EOFError, zlib.error, pa.ArrowException) as error:
        raise BadSheet(f"{sheet.path}: {error}") from None


def _gathered(batches: Iterator[Any]) -> Any:
    taken, count = [], 0
    while count < _ROWS and (batch := next(batches, None)) is not None:
        taken.append(batch)
        count += batch.num_rows
    return pa.Table.from_batches(taken) if taken else None


def _of_parquet(sheet: Sheet) -> Iterator[Any]:
    headings = {name: sheet.header[place] for name, place in sheet.places.items()}
    with sheet.opened() as file:
        for batch in pyarrow.parquet.ParquetFile(file).iter_batches(_ROWS, columns=list(headings.values())):
            yield pa.record_batch({name: texts(batch, heading) for name, heading in headings.items()})


def _of_csv(sheet: Sheet) -> Iterator[Any]:
    """Arrow forgives a quote that is not closed, and the rows after it are then lost. So they are counted."""
    wanted = {place: name for name, place in sheet.places.items()}
    names = [wanted.get(place, str(place)) for place in range(len(sheet.header))]
    with sheet.opened() as file:
        counted, lines = _Counted(file), sheet.header_line - 1
        for batch in pyarrow.csv.open_csv(
            counted,
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=lines, block_size=2 << 20),
            pyarrow.csv.ParseOptions(delimiter=sheet.delimiter),
            pyarrow.csv.ConvertOptions(include_columns=[*sheet.places], column_types=dict.fromkeys(names, pa.string())),
        ):
            yield batch[1:] if lines < sheet.header_line else batch
            lines += batch.num_rows
    last_row = counted.tail.rstrip().rpartition(b"\n")[2]
    if lines != counted.line_breaks + (not counted.tail.endswith(b"\n")) or last_row.count(b'"') % 2:
        raise ValueError("its rows are not its lines")


class _Counted:
    closed = False

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.line_breaks, self.tail = file, 0, b""

    def read(self, size: int) -> bytes:
        block = self._file.read(size)
        self.line_breaks += block.count(b"\n")
        self.tail = (self.tail + block[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        return block
