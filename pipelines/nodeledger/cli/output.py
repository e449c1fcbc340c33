"""Results on stdout, messages and progress on stderr."""

import codecs
import io
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TextIO

import click

from nodeledger.formatting import as_json, as_text, csv_line, is_money, is_near_0_or_1, printable
from nodeledger.formatting import count as count
from nodeledger.times import format_age, now

FORMATS = ("table", "json", "csv", "jsonl", "parquet")
Row = Sequence[Any]
_UNKNOWN_IF_NULL = ("gpu_count", "gpus", "gpu_hours", "physical", "accelerator_count")
"""A blank in these columns would read as none."""
_GAP = "  "
_NARROWEST = 20
_ASCII_BARS = str.maketrans("▁▂▃▄▅▆▇█", "_.-~=+*#")


def escape_what_cannot_be_encoded() -> None:
    """Python does so on stderr only."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not _is_unicode(sys.stdout):
        sys.stdout.reconfigure(errors="backslashreplace")


def json_text(value: Any, indent: int | None = None, stream: TextIO | None = None) -> str:
    """JSON must be UTF-8, so for a stream in another encoding it keeps to ASCII. The stream is stdout by default."""
    return as_json(value, indent, ensure_ascii=not _is_unicode(stream or sys.stdout))


def _is_unicode(stream: TextIO) -> bool:
    return codecs.lookup(stream.encoding or "utf-8").name.startswith("utf")


def _encodable(text: str) -> str:
    """As stdout will show it, so that its width is known."""
    if text.isascii() or _is_unicode(sys.stdout):
        return text
    return text.translate(_ASCII_BARS).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)


def info(message: str, **fields: Any) -> None:
    """`fields` appear in JSON logs only."""
    _log("info", message, fields)


def warn(message: str, **fields: Any) -> None:
    _log("warning", message, fields)


def error(message: str, **fields: Any) -> None:
    _log("error", message, fields)


def shows_progress() -> bool:
    return sys.stderr.isatty() and not json_logs()


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes (done, total). The bar shows on a terminal only."""
    if not shows_progress():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def show_result(result: Any, form: str) -> int:
    """Print what a connection has just executed, and return the number of rows.

    For Parquet, pass a relation from `connection.sql`: DuckDB gathers the whole of any other result in memory first.
    """
    names = [column[0] for column in result.description]
    if form == "parquet":
        from nodeledger.cli.parquet_output import ROW_GROUP, write_batches

        batches = result.to_arrow_reader(ROW_GROUP)
        return write_batches(_distinct(names), batches.schema, batches)
    rows: Iterable[Row] = (row for rows in iter(lambda: result.fetchmany(5000), []) for row in rows)
    is_json = [str(column[1]) == "JSON" for column in result.description]
    if form in ("json", "jsonl") and any(is_json):
        rows = ([json.loads(v) if nested and v else v for v, nested in zip(row, is_json, strict=True)] for row in rows)
    return show(names, rows, form)


def show(names: Sequence[str], rows: Iterable[Row], form: str, types: Mapping[str, Any] | None = None) -> int:
    """Print rows in one of FORMATS, and return their number. `types` has the annotations of Parquet's columns."""
    if form == "parquet":
        from nodeledger.cli.parquet_output import write_rows

        return write_rows(_distinct(names), rows, types or {})
    return {"table": _table, "json": _json, "jsonl": _json_lines, "csv": _csv}[form](names, rows)


def _distinct(names: Sequence[str]) -> list[str]:
    """A join can give two columns one name, and neither an object nor a Parquet file can hold both."""
    keys: list[str] = []
    for name in names:
        while name in keys:
            name = f"{name}_{len(keys) + 1}"
        keys.append(name)
    return keys


def _json_lines(names: Sequence[str], rows: Iterable[Row]) -> int:
    keys, written = _distinct(names), 0
    for row in rows:
        sys.stdout.write(json_text(dict(zip(keys, row, strict=True))) + "\n")
        written += 1
    return written


def _json(names: Sequence[str], rows: Iterable[Row]) -> int:
    keys = _distinct(names)
    written = 0
    for written, row in enumerate(rows, 1):
        sys.stdout.write(("[" if written == 1 else ",\n ") + json_text(dict(zip(keys, row, strict=True))))
    sys.stdout.write("]\n" if written else "[]\n")
    return written


def _csv(names: Sequence[str], rows: Iterable[Row]) -> int:
    sys.stdout.write(csv_line(names))
    written = 0
    for row in rows:
        sys.stdout.write(csv_line(row))
        written += 1
    return written


def _table(names: Sequence[str], rows: Iterable[Row]) -> int:
    """Aligned columns. On a terminal, or when COLUMNS is set, long text is cut and the last columns are left out."""
    from rich.cells import cell_len, set_cell_size

    values = list(rows)
    nulls = ["unknown" if name in _UNKNOWN_IF_NULL else "" for name in names]
    amounts = [is_money(name, names) for name in names]
    lines = [
        [null if v is None else _table_cell(v, amount) for v, null, amount in zip(row, nulls, amounts, strict=True)]
        for row in (names, *values)
    ]
    is_text = [any(isinstance(row[i], str | list | dict) for row in values) for i in range(len(names))]
    is_number = [any(_is_number(row[i]) for row in values) for i in range(len(names))]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    if sys.stdout.isatty() or "COLUMNS" in os.environ:
        widths = _fit(widths, is_text, shutil.get_terminal_size().columns)
    ellipsis = "…" if _is_unicode(sys.stdout) else "~"
    for number, line in enumerate(lines):
        cells = []
        for cell, width, right in zip(line, widths, is_number, strict=False):
            room = width - cell_len(cell)
            cut = set_cell_size(cell, width - 1) + ellipsis if room < 0 else cell
            cells.append(" " * room + cut if right else cut + " " * room)
        if number:
            sys.stdout.write(_GAP.join(cells).rstrip() + "\n")
        else:
            click.secho(_GAP.join(cells).rstrip(), bold=True)
    sys.stdout.flush()
    if len(widths) < len(names):
        info(f"{count(len(names) - len(widths), 'more column')} did not fit. Use -o json or -o csv to see everything.")
    return len(values)


def _is_number(value: Any) -> bool:
    return hasattr(value, "real") and not isinstance(value, bool)


def _table_cell(value: Any, is_amount: bool) -> str:
    if is_amount and isinstance(value, float) and value == round(value, 2):
        return f"{value:.2f}"
    if isinstance(value, timedelta):
        return ("-" if value < timedelta() else "") + format_age(abs(value))
    if isinstance(value, float):
        value = value if is_near_0_or_1(value) else round(value, 3)
    return _encodable(printable(as_text(value)))


def _fit(widths: list[int], is_text: list[bool], room: int) -> list[int]:
    """Only text is ever cut: half a number or half a time is a wrong one."""
    least = [min(width, _NARROWEST) if text else width for width, text in zip(widths, is_text, strict=True)]
    while len(least) > 1 and sum(least) + len(_GAP) * (len(least) - 1) > room:
        least.pop()
    spare = room - sum(least) - len(_GAP) * (len(least) - 1)
    while spare > 0 and (short := [i for i, width in enumerate(least) if width < widths[i]]):
        least[min(short, key=least.__getitem__)] += 1
        spare -= 1
    return least


def json_logs() -> bool:
    context = click.get_current_context(silent=True)
    chosen = context.meta.get("nodeledger.log_format") if context else None
    return (chosen or os.environ.get("NODELEDGER_LOG_FORMAT")) == "json"


def _log(level: str, message: str, fields: dict[str, Any]) -> None:
    if json_logs():
        line = json_text({"time": now(), "level": level, "message": message, **fields}, stream=sys.stderr)
    else:
        line = ("" if level == "info" else f"{level}: ") + printable(message, keep="\n")
    print(line, file=sys.stderr, flush=True)
