"""`nodeledger.report` and `nodeledger.diff`: the commands' rows as DuckDB relations."""

import warnings
from collections.abc import Iterable
from datetime import date

from duckdb import DuckDBPyRelation

from nodeledger.analytics.answers import prepare_report
from nodeledger.analytics.connection import Reader
from nodeledger.analytics.differences import Difference, compare
from nodeledger.config import ConfigSource, read_config
from nodeledger.errors import IncompleteAnswerWarning
from nodeledger.warehouse.location import Location


def report(
    name: str, warehouse: Location = None, *, config: ConfigSource = None, **options: object
) -> DuckDBPyRelation:
    """The rows of `nodeledger report NAME`.

    Each option is a flag less its dashes, with `start` or `from_` for --from, and a list where a flag repeats:
    `report("node-hours", start="30d", by=["team", "label:app"])`. What the command prints as a warning, such as a time
    that was not observed, is issued as an IncompleteAnswerWarning.
    """
    reader = Reader(warehouse, read_config(config))
    answer = prepare_report(reader, name, options)
    # A table outlives the files that it was read from, which a later load may replace.
    connection = reader.query(f"create temp table _report as {answer.query.sql}")
    _issue(answer.warnings)
    return connection.table("_report")


def diff(
    start: str | date | None = None,
    stop: str | date | None = None,
    warehouse: Location = None,
    *,
    images: bool = False,
    annotations: bool = False,
    **options: object,
) -> DuckDBPyRelation:
    """The rows of `nodeledger diff -o json`. It takes `cluster` and `tag`, and warns, as `report` does."""
    reader = Reader(warehouse)
    found = compare(reader, {"start": start, "stop": stop, **options}, images=images, annotations=annotations)
    columns = ", ".join(f"unnest(?::varchar[]) as {name}" for name in Difference._fields)
    values = [[getattr(row, name) for row in found.rows] for name in Difference._fields]
    connection = reader.connection.execute(f"create temp table _diff as select {columns}", values)
    _issue(found.warnings)
    return connection.table("_diff")


def _issue(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, IncompleteAnswerWarning, stacklevel=3)
