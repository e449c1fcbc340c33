"""Documents to Arrow tables, with nothing written."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

import msgspec

from nodeledger.config import NO_CONFIG, ConfigSource, key_lists, read_config, rules_for
from nodeledger.errors import UsageError, suggest
from nodeledger.flatten import content
from nodeledger.flatten.objects import Flattener
from nodeledger.flatten.policy import Policy
from nodeledger.kinds import KINDS, PRIMARY
from nodeledger.tables import TABLES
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
    if kind not in KINDS:
        raise UsageError(f'unknown kind "{kind}". {suggest(kind, KINDS)}')
    settings = read_config(config)
    policy, time = Policy(key_lists(settings), rules_for(settings)), parse_time(at)
    declared = KINDS[kind]
    flattener = Flattener(declared, policy)
    for document in documents:
        kept = declared.extract(msgspec.Raw(document if isinstance(document, bytes) else msgspec.json.encode(document)))
        if kept is not None:
            found = content.identify(declared, kept)
            flattener.add(cluster, found.uid, content.parse(declared, found, policy), time)
    return {name: rows.cast(TABLES[name].arrow_schema()) for name, rows in flattener.tables()}
