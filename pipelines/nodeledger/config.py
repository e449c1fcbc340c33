"""`nodeledger.toml`. Nothing in it is required, and an unknown key is an error."""

import json
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from nodeledger.errors import UsageError, suggest
from nodeledger.tables import KINDS
from nodeledger.times import parse_age

DEFAULT_PATH = Path("nodeledger.toml")
Positive = Annotated[int, Meta(gt=0)]
DuckDBMode = Literal["tables", "views", "none"]
RuleColumn = Literal[
    "provider",
    "pool",
    "instance_type",
    "instance_id",
    "region",
    "zone",
    "capacity_type",
    "is_virtual",
    "node_image",
    "gpu_count",
    "gpu_model",
]


class Rule(Struct, frozen=True, omit_defaults=True):
    """One way to find a derived column. schemas/providers.toml explains the fields."""

    column: RuleColumn
    label: str | None = None
    annotation: str | None = None
    provider_id: str | None = None
    match: str | None = None
    value: str | None = None
    lower: bool = False

    def __post_init__(self) -> None:
        if [self.label, self.annotation, self.provider_id].count(None) != 2:
            raise ValueError("a rule needs exactly one of label, annotation and provider_id")
        if self.provider_id is not None and self.match is not None:
            raise ValueError("provider_id is itself the pattern, so the rule takes no match")
        try:
            pattern = re.compile(self.provider_id or self.match or "")
        except re.error as error:
            raise ValueError(f"the rule's pattern is not a regular expression: {error}") from None
        try:
            if pattern.pattern:
                pattern.sub(self.value or "", "")
        except (re.error, IndexError) as error:
            raise ValueError(f"the rule's value does not fit its pattern: {error}") from None


class Cluster(Struct, frozen=True):
    context: str | None = None
    kubeconfig: str | None = None
    in_cluster: bool = False
    enabled: bool = True
    tags: dict[str, str] = field(default_factory=dict)


class Config(Struct, frozen=True):
    """Every setting, with its default. docs/configuration.md explains them."""

    contexts: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    clusters: dict[str, Cluster] = field(default_factory=dict)
    kinds: list[str] = field(default_factory=lambda: list(KINDS))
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


def _parse(data: dict[str, Any], folder: Path) -> Config:
    _refuse_unknown(data, Config, "")
    if isinstance(clusters := data.get("clusters"), dict):
        for name, cluster in clusters.items():
            _refuse_unknown(cluster, Cluster, f" in [clusters.{name}]")
            _anchor(cluster, "kubeconfig", folder)
    if isinstance(rules := data.get("rules"), list):
        for rule in rules:
            _refuse_unknown(rule, Rule, " in [[rules]]")
    _anchor(data, "duckdb_path", folder)
    config = msgspec.convert(data, Config)
    for kind in config.kinds:
        if kind not in KINDS:
            raise UsageError(f'unknown kind "{kind}". {suggest(kind, KINDS)}')
    if "Node" not in config.kinds:
        raise UsageError('kinds must include "Node".')
    if config.stale_after is not None:
        parse_age(config.stale_after)
    return config


def _refuse_unknown(table: object, shape: type[Struct], where: str) -> None:
    for key in table if isinstance(table, dict) else ():
        if key not in shape.__struct_fields__:
            raise UsageError(f'unknown key "{key}"{where}. {suggest(key, shape.__struct_fields__)}')


def _anchor(table: object, key: str, folder: Path) -> None:
    """A relative path in the config starts at the config's folder, so cron and a shell agree on it."""
    if isinstance(table, dict) and isinstance(table.get(key), str):
        table[key] = str((folder / Path(table[key]).expanduser()).absolute())
