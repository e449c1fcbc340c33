"""The files of `schemas/` and `sql/`, wherever the package is installed."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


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
