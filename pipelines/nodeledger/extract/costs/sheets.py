"""The named columns of a CSV or Parquet file, as text."""

import csv
import gzip
import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

from nodeledger.errors import NodeledgerError, quoted
from nodeledger.formatting import printable

Row = tuple[int, list[str]]
"""Its line, and its cells in the order of the wanted columns. What is absent or null is empty."""

MAX_LINE = 1 << 20
_HEADER_WITHIN = 50
_DELIMITERS = ",;\t|"
NULLS = frozenset(("NULL", "null", "\\N"))
_UNIT = re.compile(r"\(.*?\)|\[.*?\]")


class BadSheet(NodeledgerError):
    """A file that cannot be read, or not with certainty."""


class Sheet:
    """`columns` has each wanted column with its other names. Case, punctuation and a unit in brackets do not matter."""

    def __init__(
        self,
        path: Path,
        columns: Mapping[str, Sequence[str]],
        required: Sequence[str],
        example: str,
        *,
        is_export: bool = False,
    ) -> None:
        """A person may leave out the last row's last empty cells. In an export, that shows a file that was cut."""
        self._is_export, self._ends_whole = is_export, True
        self.path, self.columns = path, list(columns)
        self._required, self._example = required, example
        self._by_spelling = {plain(other): name for name, others in columns.items() for other in (name, *others)}
        with self._blaming_the_file(), path.open("rb") as file:
            self._start = file.read(4)
        if self._start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise BadSheet(f"{path}: it is a workbook or a zip archive. Save it as CSV, or unpack it.")
        self.delimiter: str | None = None
        """None for Parquet."""
        with self._blaming_the_file():
            self.header_line, self.header = (0, self._parquet_names()) if self._is_parquet else self._find_header()
        self.places = self._placed(self.header)

    def heading(self, column: str) -> str:
        """A column's name as the file spells it. Empty if it has no such column."""
        return self.header[self.places[column]].strip() if column in self.places else ""

    @property
    def other_headings(self) -> list[str]:
        return [name.strip() for name in self.header if name.strip() and plain(name) not in self._by_spelling]

    def rows(self) -> Iterator[Row]:
        """Less those with nothing in the wanted columns. Each call reads the file again."""
        with self._blaming_the_file():
            for line, cells in self._parquet_rows() if self._is_parquet else self._csv_rows():
                cells = ["" if cell in NULLS else cell for cell in map(str.strip, cells)]
                if any(cells):
                    yield line, cells

    def refusal(self, line: int, column: str, value: str, problem: str) -> BadSheet:
        shown = f' "{printable(value[:80])}"' if value else ""
        if "\ufffd" in value:
            problem = "is not UTF-8. Save the file as CSV UTF-8."
        return BadSheet(f"{self.where(line)}: the {self.heading(column) or column}{shown} {problem}")

    def where(self, line: int) -> str:
        return f"{self.path}, {'row' if self._is_parquet else 'line'} {line}"

    @property
    def _is_parquet(self) -> bool:
        return self._start == b"PAR1"

    @contextmanager
    def _blaming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, zlib.error, gzip.BadGzipFile, ValueError) as error:
            raise BadSheet(f"{self.path}: it is cut off or damaged ({error}). Save or download it again.") from None
        except OSError as error:
            raise BadSheet(f"{self.path}: it cannot be read: {error.strerror or error}.") from None

    def opened(self) -> IO[bytes]:
        return cast(IO[bytes], gzip.open(self.path)) if self._start[:2] == b"\x1f\x8b" else self.path.open("rb")

    def _lines(self) -> Iterator[str]:
        with self.opened() as file:
            encoding = json.detect_encoding(file.read(4))
            file.seek(0)
            # A letter of another encoding does no harm in a column that is not read, and is refused in one that is.
            with TextIOWrapper(file, encoding, errors="replace", newline="") as text:
                while line := text.readline(MAX_LINE):
                    if len(line) == MAX_LINE:
                        raise BadSheet(f"{self.path}: a line is over the limit of {MAX_LINE:,} characters.")
                    self._ends_whole = line[-1] in "\r\n"
                    yield line

    def _find_header(self) -> tuple[int, list[str]]:
        """The first line that names the required columns, under any title. Its delimiter is the file's."""
        nearest: list[str] = []
        for number, line in enumerate(islice(self._lines(), _HEADER_WITHIN), 1):
            for delimiter in _DELIMITERS:
                cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
                if not self._missing(cells):
                    self.delimiter = delimiter
                    return number, cells
                nearest = min(nearest, cells, key=lambda names: len(self._missing(names)))
        return 0, nearest

    def _missing(self, names: list[str]) -> list[str]:
        found = {self._by_spelling.get(plain(name)) for name in names}
        return [column for column in self._required if column not in found]

    def _placed(self, header: list[str]) -> dict[str, int]:
        if missing := self._missing(header):
            raise BadSheet(f"{self.path}: it has no column {' or '.join(map(quoted, missing))}. {self._example}")
        places: dict[str, int] = {}
        for place, name in enumerate(header):
            if (column := self._by_spelling.get(plain(name))) and places.setdefault(column, place) != place:
                raise BadSheet(
                    f'{self.path}: both "{header[places[column]]}" and "{name}" could be the column {column}. '
                    "Rename or remove one."
                )
        return places

    def _csv_rows(self) -> Iterator[Row]:
        lines, width = islice(self._lines(), self.header_line, None), len(self.header)
        reader = csv.reader(lines, delimiter=self.delimiter or ",", skipinitialspace=True, strict=True)
        places = [self.places.get(column, width) for column in self.columns]
        heading, line = [self.heading(column) for column in self.columns], self.header_line + 1
        try:
            for cells in reader:
                if len(cells) > width and "".join(cells[width:]).strip():
                    raise BadSheet(
                        f"{self.where(line)}: it has {len(cells)} cells, and the header has {width}. "
                        f'Put quotes around a value that holds a "{self.delimiter}", or write decimals with a point.'
                    )
                if len(cells) < width and not self._ends_whole and self._is_export:
                    raise BadSheet(f"{self.where(line)}: the file is cut off here. Save or download it again.")
                cells += [""] * (width + 1 - len(cells))
                wanted = [cells[place] for place in places]
                if wanted[0].lstrip("\ufeff") != heading[0] or wanted[1:] != heading[1:]:  # Joined parts repeat it.
                    yield line, wanted
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            raise BadSheet(f"{self.where(line)}: it is cut off, or a quote is not closed ({error}).") from None

    def _parquet_names(self) -> list[str]:
        import pyarrow.parquet

        with self.path.open("rb") as file:
            return list(pyarrow.parquet.read_schema(file).names)

    def _parquet_rows(self) -> Iterator[Row]:
        import pyarrow.parquet

        names = [self.header[self.places[column]] if column in self.places else None for column in self.columns]
        count = 0
        with self.path.open("rb") as file:
            for batch in pyarrow.parquet.ParquetFile(file).iter_batches(20_000, columns=list(filter(None, names))):
                for cells in zip(*(texts(batch, name).to_pylist() for name in names), strict=True):
                    count += 1
                    yield count, list(cells)


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", _UNIT.sub("", name)).lower()


def texts(batch: Any, name: str | None) -> Any:
    """A column of a Parquet file's batch, as Arrow text."""
    import pyarrow as pa

    if name is None:
        return pa.repeat("", batch.num_rows)
    if pa.types.is_nested(batch[name].type):
        return pa.array([json.dumps(value, default=str) for value in batch[name].to_pylist(maps_as_pydicts="lossy")])
    return batch[name].cast(pa.string()).fill_null("")
