"""The user's own views, reports and checks, in the config's `sql_dir`. A broken file is kept, with its error."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from nodeledger.config import Config
from nodeledger.errors import NodeledgerError
from nodeledger.package_data import names_in
from nodeledger.registry import Registry
from nodeledger.times import parse_age

PLACEHOLDERS = {"views": (), "reports": ("clusters", "start", "stop", "at", "match"), "checks": ("threshold",)}
_FIELDS = {"views": (), "reports": ("range", "note"), "checks": ("key", "threshold")}
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,62}")
_HEADER = re.compile(r"\s*(?:((?:--.*\n\s*)+)|/\*((?s:.*?))\*/)")
_COMMENT = r"--[^\n]*|/\*.*?\*/"
_TOKEN = re.compile(
    rf"""{_COMMENT}|'[^']*'|"[^"]*"|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$|(?<!\w)\$(?P<placeholder>\w+)|(?P<end>;)|\$""", re.S
)
_CREATE_VIEW = re.compile(r"""\s*create\s+(?:or\s+replace\s+)?view\s+"?(\w+)"?\s+as\b""", re.IGNORECASE)


class SqlFile(Struct, frozen=True):
    file: str
    """From the name of the folder on."""
    doc: str = ""
    fields: dict[str, str] = {}
    sql: str = ""
    """One query, with no header and no semicolon."""
    error: str = ""

    def blame(self, error: object) -> str:
        return f"{self.file}: {error}"

    @property
    def placeholders(self) -> list[str]:
        return [token["placeholder"] for token in _TOKEN.finditer(self.sql) if token["placeholder"]]

    def filled(self, value_of: Callable[[str], str]) -> str:
        """A `$` in a comment or in quotes, as in a JSON path, is no placeholder."""
        return _TOKEN.sub(lambda token: value_of(name) if (name := token["placeholder"]) else token[0], self.sql)


@dataclass(frozen=True)
class SqlFolder:
    views: dict[str, SqlFile] = field(default_factory=dict)
    reports: dict[str, SqlFile] = field(default_factory=dict)
    checks: dict[str, SqlFile] = field(default_factory=dict)
    refused: list[str] = field(default_factory=list)
    """A message for each file that cannot have its name."""
    error: str = ""
    """Why the folder cannot be read."""

    @property
    def problems(self) -> list[str]:
        files = (*self.views.values(), *self.reports.values(), *self.checks.values())
        return list(filter(None, (self.error, *self.refused, *(each.error for each in files))))


NO_FOLDER = SqlFolder()


def read_folder(config: Config) -> SqlFolder:
    if config.sql_dir is None:
        return NO_FOLDER
    root, folder = Path(config.sql_dir), SqlFolder()
    try:
        parts = [part for part in root.iterdir() if part.name in PLACEHOLDERS]
        paths = sorted(path for part in parts for path in part.iterdir() if path.suffix.lower() == ".sql")
    except OSError as error:
        return SqlFolder(error=f"{error.filename}: the config's sql_dir cannot be read: {error.strerror}.")
    for path in (path for path in paths if not path.name.startswith(".")):
        part, file = path.parent.name, f"{root.name}/{path.parent.name}/{path.name}"
        files: dict[str, SqlFile] = getattr(folder, part)
        name = path.stem.lower().replace(*("_-" if part == "reports" else "-_"))
        if not _NAME.fullmatch(name):
            folder.refused.append(f"{file}: a file's name has only letters, digits, _ and -. Rename it.")
        elif name in files or name in _taken(part, config.registry):
            folder.refused.append(f'{file}: the name "{name}" is taken, so the file is not used. Rename it.')
        else:
            try:
                files[name] = _parse(part, name, file, path.read_bytes())
            except OSError as error:
                files[name] = SqlFile(file, error=f"{file}: it cannot be read: {error.strerror}.")
    return folder


def _taken(part: str, registry: Registry) -> set[str]:
    from nodeledger.warehouse import catalog  # A collector reads the manifest, and needs no DuckDB.

    if part == "views":
        return catalog.names(registry)
    return {name.replace("_", "-") if part == "reports" else name for name in names_in("sql", part)}


@lru_cache(maxsize=1024)
def _parse(part: str, name: str, file: str, content: bytes) -> SqlFile:
    import duckdb

    try:
        text = content.decode(json.detect_encoding(content)).replace("\r\n", "\n") + "\n"
        header = _HEADER.match(text)
        doc, fields = _read_header(header[1] or header[2], _FIELDS[part]) if header else ("", {})
        sql = text[header.end() if header else 0 :]
        if part == "views" and (created := _CREATE_VIEW.match(sql)):
            if created[1].lower() != name:
                raise NodeledgerError(f"it creates the view {created[1]}. Call the file {created[1]}.sql.")
            sql = sql[created.end() :]
        _check_query(sql)
        found = SqlFile(
            file, doc, fields, _TOKEN.sub(lambda token: "" if token["end"] else token[0], sql).strip() + "\n"
        )
        _check_settings(part, found)
    except UnicodeError:
        return SqlFile(file, error=f"{file}: it is not text in UTF-8. Save it again.")
    except (NodeledgerError, duckdb.Error) as error:
        return SqlFile(file, error=f"{file}: {error}")
    return found


def _read_header(comment: str, names: tuple[str, ...]) -> tuple[str, dict[str, str]]:
    """Its first paragraph, and the `name: text` lines that have one of these names."""
    lines = [line.strip().lstrip("-*").strip() for line in comment.splitlines()]
    pairs = [line.partition(":") for line in lines]
    prose = "\n".join("" if name in names else line for line, (name, *_) in zip(lines, pairs, strict=True))
    doc = prose.strip().partition("\n\n")[0].replace("\n", " ")
    return doc, {name: text.strip() for name, _, text in pairs if name in names}


def _check_query(sql: str) -> None:
    from nodeledger.warehouse.engine import open_engine
    from nodeledger.warehouse.read_only import refuse_writes

    with open_engine() as connection:
        if [each.type.name for each in connection.extract_statements(sql)] not in (["SELECT"], ["MULTI"]):
            raise NodeledgerError("it must hold one select, and nothing else.")
        refuse_writes(connection, sql)


def _check_settings(part: str, found: SqlFile) -> None:
    if unknown := [name for name in found.placeholders if name not in PLACEHOLDERS[part]]:
        known = ", ".join(f"${name}" for name in PLACEHOLDERS[part]) or "none"
        raise NodeledgerError(f"there is no placeholder ${unknown[0]}. A file in {part}/ may use {known}.")
    if ("threshold" in found.placeholders) != ("threshold" in found.fields):
        raise NodeledgerError('$threshold and a line such as "-- threshold: 10" in the first comment go together.')
    if not (threshold := found.fields.get("threshold", "0")).isdecimal():
        parse_age(threshold)
    if (length := found.fields.get("range", "all")) != "all":
        parse_age(length)
