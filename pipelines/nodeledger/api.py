"""The part of the Python API that is not simply another module's function."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

import msgspec

from nodeledger.config import NO_CONFIG, ConfigSource, read_config
from nodeledger.errors import UsageError, suggest
from nodeledger.flatten import content
from nodeledger.flatten.objects import Flattener
from nodeledger.flatten.policy import Policy, key_lists, rules_for
from nodeledger.tables import KINDS, TABLES
from nodeledger.times import parse_time

if TYPE_CHECKING:
    import pyarrow as pa


def to_tables(
    documents: Iterable[Mapping[str, Any] | bytes],
    *,
    cluster: str = "default",
    at: datetime | str = "now",
    kind: str = "Node",
    config: ConfigSource = NO_CONFIG,
) -> "dict[str, pa.Table]":
    """Flatten objects of one kind, as dicts or JSON, into the Arrow tables that a load would store."""
    if kind not in KINDS:
        raise UsageError(f'unknown kind "{kind}". {suggest(kind, KINDS)}')
    settings = read_config(config)
    policy, time = Policy(key_lists(settings), rules_for(settings)), parse_time(at)
    flattener = Flattener(kind, policy)
    for document in documents:
        sighting = content.sight(kind, document if isinstance(document, bytes) else msgspec.json.encode(document))
        flattener.add(cluster, sighting.uid, content.parse(sighting, policy), time)
    return {name: rows.cast(TABLES[name].arrow_schema()) for name, rows in flattener.tables()}
