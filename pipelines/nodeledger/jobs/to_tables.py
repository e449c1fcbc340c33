"""Documents to Arrow tables, with nothing written."""

import warnings
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

import msgspec

from nodeledger.config import NO_CONFIG, ConfigSource, key_lists, read_config, rules_for
from nodeledger.errors import IncompleteAnswerWarning, UsageError, suggest
from nodeledger.flatten import content
from nodeledger.flatten.objects import Flattener
from nodeledger.flatten.policy import Policy
from nodeledger.kinds import PRIMARY
from nodeledger.times import parse_time

if TYPE_CHECKING:
    import pyarrow as pa


def to_tables(
    documents: Iterable[Mapping[str, Any] | bytes],
    *,
    cluster: str = "default",
    at: datetime | str = "now",
    kind: str = PRIMARY.name,
    config: ConfigSource = NO_CONFIG,
) -> "dict[str, pa.Table]":
    """Flatten objects of one kind, as dicts or JSON, into the Arrow tables that a load would store."""
    settings = read_config(config)
    if not (declared := settings.registry.kinds.get(kind)):
        raise UsageError(f'unknown kind "{kind}". {suggest(kind, settings.registry.kinds)}')
    policy, time = Policy(key_lists(settings), rules_for(settings)), parse_time(at)
    flattener = Flattener(declared, policy)
    for document in documents:
        kept = declared.extract(msgspec.Raw(document if isinstance(document, bytes) else msgspec.json.encode(document)))
        if kept is not None:
            found = content.identify(declared, kept)
            flattener.add(cluster, found.uid, content.parse(declared, found, policy), time)
    for message in flattener.warnings():
        warnings.warn(message, IncompleteAnswerWarning, stacklevel=2)
    return {name: rows.cast(settings.registry.tables[name].arrow_schema()) for name, rows in flattener.tables()}
