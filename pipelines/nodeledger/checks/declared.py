"""The checks in force: the built-in ones and those of `sql_dir` as the config adjusts them, and the config's own.

A built-in check is a file in `sql/checks/`: a query that uses `$threshold`, under a header. The header's first
paragraph says what it finds, and its `name: text` lines are fields of `Check`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cache
from typing import Any

from nodeledger.advisories.severity import SEVERITIES, checked_severity
from nodeledger.config import CheckEntry, Config
from nodeledger.errors import UsageError, choices
from nodeledger.package_data import names_in, read_header, statement
from nodeledger.times import parse_age
from nodeledger.warehouse.sql_folder import SqlFile, read_folder


@dataclass(frozen=True)
class Check:
    name: str
    about: str
    sql: str = ""
    report: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    key: Sequence[str] | None = None
    """The columns that, with the cluster, tell findings apart. By default, the node."""
    threshold: timedelta | int | str | None = None
    """Only a check in a file has one. Text is a severity."""
    needs: str = ""
    """Kinds, as `A|B`, of which one must have been collected, or `advisories`."""
    unless: str = ""
    """A query for the clusters that it can tell without those kinds."""
    unknown: str = ""
    """A query for other clusters that it cannot tell, each with the reason."""
    means: str = "fault"
    """`unknown` if its findings say only that nothing can be told."""
    file: SqlFile | None = None
    """That of a check in `sql_dir`."""

    @property
    def identifier(self) -> str:
        """The name as Dagster takes it."""
        return re.sub(r"\W", "_", self.name, flags=re.ASCII)


@cache
def built_in() -> dict[str, Check]:
    found = {}
    for name in names_in("sql", "checks"):
        sql = statement(f"checks/{name}")
        about, header = read_header(sql)
        found[name] = Check(name, about, sql, **_typed(header))
    return found


def _typed(header: dict[str, str]) -> dict[str, Any]:
    fields: dict[str, Any] = dict(header)
    if text := header.get("threshold"):
        fields["threshold"] = int(text) if text.isdecimal() else text if text in SEVERITIES else parse_age(text)
    if "key" in header:
        fields["key"] = header["key"].replace(",", " ").split()
    return fields


def checks_in_force(config: Config, names: Sequence[str] = ()) -> list[Check]:
    """Those that are named, or with no names all that are not turned off."""
    checks, folder = dict(built_in()), read_folder(config)
    for name, file in folder.checks.items():
        checks[name] = Check(name, file.doc or f"{file.file} has rows.", file.sql, file=file, **_typed(file.fields))
    in_files = dict(checks)
    for entry in config.checks:
        if sum(other.name == entry.name for other in config.checks) > 1:
            raise UsageError(f'The config has two checks named "{entry.name}". Rename one.')
        try:
            if entry.sql is not None or entry.report is not None:
                checks[entry.name] = _own(entry)
            elif entry.name in in_files or not folder.error:
                checks[entry.name] = _adjusted(entry, in_files)
        except UsageError as error:
            raise UsageError(f'The config\'s check "{entry.name}": {error}') from None
    turned_off = {entry.name for entry in config.checks if not entry.enabled}
    for name in names:
        if name not in checks:
            raise UsageError(f'There is no check "{name}". {folder.error or choices(name, checks)}')
        if name in turned_off:
            raise UsageError(f'The check "{name}" is turned off. Take "enabled = false" out of the config to run it.')
    return [checks[name] for name in dict.fromkeys(names or checks) if name not in turned_off]


def _own(entry: CheckEntry) -> Check:
    if entry.sql is not None and (entry.report is not None or entry.options):
        raise UsageError("give either sql, or report and its options.")
    if entry.threshold is not None:
        raise UsageError("only a built-in check takes a threshold. Put the value in the sql or the options.")
    about = f"The report {entry.report} has rows." if entry.report else "The config's query has rows."
    key = [entry.key] if isinstance(entry.key, str) else entry.key
    return Check(entry.name, about, entry.sql or "", entry.report or "", entry.options, key)


def _adjusted(entry: CheckEntry, known: dict[str, Check]) -> Check:
    if not (check := known.get(entry.name)):
        raise UsageError(f"it needs sql or report, or a built-in check's name. {choices(entry.name, known)}")
    if entry.key is not None or entry.options:
        raise UsageError("a built-in check takes only threshold and enabled.")
    if entry.threshold is None or (check.file and check.file.error):
        return check
    if check.threshold is None:
        raise UsageError("its file has no $threshold.")
    if isinstance(check.threshold, timedelta):
        return replace(check, threshold=parse_age(str(entry.threshold)))
    if isinstance(check.threshold, str):
        return replace(check, threshold=checked_severity(str(entry.threshold)))
    if not isinstance(entry.threshold, int) or not 0 <= entry.threshold < 2**31:
        raise UsageError(f"its threshold is a whole number, such as {check.threshold}, with no quotes.")
    return replace(check, threshold=entry.threshold)
