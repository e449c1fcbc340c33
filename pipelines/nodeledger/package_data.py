"""The files of `schemas/` and `sql/`, wherever the package is installed."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from itertools import takewhile
from typing import Any

LAYERS = ("scalars", "record", "lives", "facts", "views")
"""The folders of `sql/` that make up the catalog. Each uses only itself and those before it."""

_HEADER = re.compile(r"\A(--.*\n)+")
_NAMED_LINE = re.compile(r"(\w+): (.+)")


def schema_text(name: str) -> str:
    return files("nodeledger.schemas").joinpath(name).read_text(encoding="utf-8")


@cache
def schema_data(name: str) -> dict[str, Any]:
    """A TOML file of `schemas/`, named without its ending."""
    return tomllib.loads(schema_text(f"{name}.toml"))


@cache
def statement(name: str) -> str:
    """A file of `sql/`, named without its ending."""
    return files("nodeledger.sql").joinpath(f"{name}.sql").read_text(encoding="utf-8")


def names_in(package: str, folder: str) -> list[str]:
    """The files in a folder of `schemas` or `sql`, without their endings."""
    return sorted(entry.name.rpartition(".")[0] for entry in files(f"nodeledger.{package}").joinpath(folder).iterdir())


def read_header(sql: str) -> tuple[str, dict[str, str]]:
    """The first paragraph of a SQL file's header, and its `name: text` lines."""
    lines = [line[2:].strip() for line in takewhile(lambda line: line.startswith("--"), sql.splitlines())]
    doc = " ".join(takewhile(lambda line: line and not _NAMED_LINE.fullmatch(line), lines))
    return doc, {match[1]: match[2] for line in lines if (match := _NAMED_LINE.fullmatch(line))}


def without_header(sql: str) -> str:
    return _HEADER.sub("", sql)
