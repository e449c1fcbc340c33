"""`nodeledger.toml`. Nothing in it is required, and an unknown key is an error."""

import json
import os
import re
import tomllib
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from nodeledger.custom_kinds import CustomColumn, CustomKind, declarations
from nodeledger.errors import UsageError, suggest
from nodeledger.flatten.fields import dig
from nodeledger.flatten.policy import KeyLists
from nodeledger.flatten.rules import Rule as Rule
from nodeledger.flatten.rules import built_in_rules
from nodeledger.kind import Kind
from nodeledger.kinds import KINDS, PRIMARY, default_kinds
from nodeledger.registry import Registry, registry_of
from nodeledger.times import parse_age

DEFAULT_PATH = Path("nodeledger.toml")
Positive = Annotated[int, Meta(gt=0)]
DuckDBMode = Literal["tables", "views", "none"]


class Cluster(Struct, frozen=True):
    context: str | None = None
    kubeconfig: str | None = None
    in_cluster: bool = False
    enabled: bool = True
    tags: dict[str, str] = field(default_factory=dict)


class CheckEntry(Struct, frozen=True):
    """A check of the user's own, or with neither `sql` nor `report`, the settings of a built-in one."""

    name: Annotated[str, Meta(pattern=r"\S", max_length=100)]
    sql: str | None = None
    report: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    key: str | list[str] | None = None
    threshold: str | int | None = None
    enabled: bool = True


class Iceberg(Struct, frozen=True):
    namespace: Annotated[str, Meta(min_length=1)] = "nodeledger"
    catalog: dict[str, Any] = field(default_factory=dict)
    location: str | None = None
    expire_after: str = "1h"
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 15

    def __repr__(self) -> str:
        """The catalog's properties hold secrets."""
        return f"Iceberg(namespace={self.namespace!r}, ...)"


class Sync(Struct, frozen=True):
    url: str = ""
    schema: str = "nodeledger"

    def __repr__(self) -> str:
        """The URL may hold a password."""
        return f"Sync(schema={self.schema!r}, ...)"


class CostWeights(Struct, frozen=True):
    """How a node's cost is divided among its resources. On a node with no GPUs, the third is left out."""

    cpu: Annotated[float, Meta(ge=0, le=1e6)] = 1
    memory: Annotated[float, Meta(ge=0, le=1e6)] = 1
    gpu: Annotated[float, Meta(ge=0, le=1e6)] = 8


class PatchDeadlines(Struct, frozen=True):
    """How long after an advisory is published its nodes should be fixed."""

    critical: str = "15d"
    high: str = "30d"
    medium: str = "90d"
    low: str = "180d"
    unknown: str | None = None

    def in_days(self) -> dict[str, float]:
        ages = msgspec.structs.asdict(self)
        return {severity: parse_age(age) / timedelta(days=1) for severity, age in ages.items() if age is not None}


class Config(Struct, frozen=True, dict=True):
    """Every setting, with its default. docs/configuration.md explains them."""

    contexts: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    clusters: dict[str, Cluster] = field(default_factory=dict)
    kinds: list[str] = field(default_factory=default_kinds)
    timeout: Annotated[float, Meta(gt=0)] = 120
    parallel: Positive = 100
    page_size: Positive = 500

    schedule: str = "*/15 * * * *"
    batch_size: Positive = 20
    retention_days: Annotated[int, Meta(gt=0, le=36500)] | None = None

    duckdb: DuckDBMode = "tables"
    duckdb_path: str | None = None
    stale_after: str | None = None
    ignore_labels: list[str] = field(default_factory=list)
    ignore_annotations: list[str] = field(default_factory=list)
    redact_labels: list[str] = field(default_factory=list)
    redact_annotations: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    pool_clusters: dict[str, str] = field(default_factory=dict)
    demo: bool = False

    extra_kinds: list[str] = field(default_factory=list)
    threads: Annotated[int, Meta(gt=0, le=1024)] | None = None
    memory_limit: Annotated[str, Meta(pattern=r"^[1-9]\d{0,5} ?[MG]i?B$")] | None = None
    bad_conditions: dict[str, bool | Literal["True", "False", "never"]] = field(default_factory=dict)
    prices: str | bool | None = None
    """False drops the stored prices, and None leaves them."""
    checks: list[CheckEntry] = field(default_factory=list)
    notify: list[str] = field(default_factory=list)
    iceberg: Iceberg | None = None
    custom_kinds: list[CustomKind] = field(default_factory=list)
    sql_dir: str | None = None
    cost_weights: CostWeights = CostWeights()
    advisories: list[str] = field(default_factory=list)
    patch_deadlines: PatchDeadlines = PatchDeadlines()
    sync: Sync | None = None

    @property
    def collected_kinds(self) -> list[str]:
        along = (kind.name for kind in KINDS.values() if kind.comes_with in self.extra_kinds)
        return list(dict.fromkeys([*self.kinds, *along, *self.extra_kinds, *(kind.name for kind in self.custom_kinds)]))

    @property
    def collected(self) -> list[Kind]:
        return [self.registry.kinds[name] for name in self.collected_kinds]

    @cached_property
    def registry(self) -> Registry:
        return registry_of(declarations(self.custom_kinds))


NO_CONFIG = Config()
"""Stands for "no file was found". A load given this very object leaves the warehouse's settings as they are."""


ConfigSource = str | os.PathLike[str] | Config | None


def read_config(source: ConfigSource = None) -> Config:
    """Read the named file, else `NODELEDGER_CONFIG`, else `./nodeledger.toml` if it exists."""
    if isinstance(source, Config):
        return source
    named = source or os.environ.get("NODELEDGER_CONFIG")
    if not named and not DEFAULT_PATH.exists():
        return NO_CONFIG
    path = Path(named or DEFAULT_PATH).expanduser()
    try:
        content = path.read_bytes()
        return _parse(tomllib.loads(content.decode(json.detect_encoding(content))), path.parent)
    except OSError as error:
        raise UsageError(f"{path}: the config cannot be read: {error.strerror}.") from None
    except (ValueError, msgspec.ValidationError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from None


def with_variables(text: str) -> tuple[str, str | None]:
    """A URL of the config with its `${NAME}` filled in, and the first such variable that is not set."""
    filled = os.path.expandvars(text).strip()
    unset = re.search(r"\$\{(\w+)\}|^\$(\w+)$", filled)
    return filled, (unset[1] or unset[2]) if unset else None


def key_lists(config: Config) -> KeyLists:
    return KeyLists(**{name: tuple(getattr(config, name)) for name in KeyLists.__struct_fields__})


def rules_for(config: Config) -> list[Rule]:
    """The user's rules, then the built-in ones."""
    return [*config.rules, *built_in_rules()]


def _parse(data: dict[str, Any], folder: Path) -> Config:
    _refuse_unknown(data, Config, "")
    if isinstance(clusters := data.get("clusters"), dict):
        for name, cluster in clusters.items():
            _refuse_unknown(cluster, Cluster, f" in [clusters.{name}]")
            _anchor(cluster, "kubeconfig", folder)
    if isinstance(rules := data.get("rules"), list):
        for rule in rules:
            _refuse_unknown(rule, Rule, " in [[rules]]")
    if isinstance(checks := data.get("checks"), list):
        for check in checks:
            _refuse_unknown(check, CheckEntry, " in [[checks]]")
    if isinstance(iceberg := data.get("iceberg"), dict):
        _refuse_unknown(iceberg, Iceberg, " in [iceberg]")
        _anchor_sqlite(iceberg.get("catalog"), folder)
    for kind in kinds if isinstance(kinds := data.get("custom_kinds"), list) else ():
        _refuse_unknown(kind, CustomKind, " in [[custom_kinds]]")
        for name, column in columns.items() if isinstance(columns := dig(kind, "columns"), dict) else ():
            _refuse_unknown(column, CustomColumn, f" in the column {name} of [[custom_kinds]]")
    _refuse_unknown(data.get("sync"), Sync, " in [sync]")
    _refuse_unknown(data.get("cost_weights"), CostWeights, " in cost_weights")
    _refuse_unknown(data.get("patch_deadlines"), PatchDeadlines, " in patch_deadlines")
    for key in ("duckdb_path", "prices", "sql_dir"):
        _anchor(data, key, folder)
    config = msgspec.convert(data, Config)
    config.advisories[:] = (each if "://" in each else _anchored(each, folder) for each in config.advisories)
    config.patch_deadlines.in_days()
    for kind in config.collected_kinds:
        if kind not in config.registry.kinds:
            raise UsageError(f'unknown kind "{kind}". {suggest(kind, config.registry.kinds)}')
    if PRIMARY.name not in config.collected_kinds:
        raise UsageError(f'kinds must include "{PRIMARY.name}".')
    if not config.cost_weights.cpu + config.cost_weights.memory:
        raise UsageError("in cost_weights, cpu or memory must be above 0, since most nodes have nothing else.")
    if config.prices is True:
        raise UsageError('prices is the name of a file, such as "prices.csv", or false to drop the stored ones.')
    if config.stale_after is not None:
        parse_age(config.stale_after)
    if config.iceberg:
        parse_age(config.iceberg.expire_after)
    return config


def _refuse_unknown(table: object, shape: type[Struct], where: str) -> None:
    for key in table if isinstance(table, dict) else ():
        if key not in shape.__struct_fields__:
            raise UsageError(f'unknown key "{key}"{where}. {suggest(key, shape.__struct_fields__)}')


def _anchor_sqlite(catalog: object, folder: Path) -> None:
    """From another working directory, a relative path would name a new, empty catalog."""
    prefix = "sqlite:///"
    if isinstance(catalog, dict) and isinstance(uri := catalog.get("uri"), str) and uri.startswith(prefix):
        catalog["uri"] = prefix + str((folder / uri.removeprefix(prefix)).absolute())


def _anchor(table: object, key: str, folder: Path) -> None:
    """A relative path in the config starts at the config's folder, so cron and a shell agree on it."""
    if isinstance(table, dict) and isinstance(table.get(key), str):
        table[key] = _anchored(table[key], folder)


def _anchored(path: str, folder: Path) -> str:
    return str((folder / Path(path).expanduser()).absolute())
