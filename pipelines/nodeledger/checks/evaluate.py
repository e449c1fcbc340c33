"""Running one check: its rows as findings, and the clusters that it cannot tell."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import duckdb
from xxhash import xxh3_128_hexdigest

from nodeledger.analytics.advisories import ARE_OLD
from nodeledger.analytics.answers import prepare_report
from nodeledger.analytics.connection import Reader
from nodeledger.analytics.query import run_read_only
from nodeledger.analytics.selection import Selection
from nodeledger.analytics.unobserved import doubts
from nodeledger.analytics.user_sql import kinds_read
from nodeledger.checks.declared import Check
from nodeledger.config import Config
from nodeledger.errors import NodeledgerError, choices, without_excerpt
from nodeledger.formatting import as_json, as_text

_MOST_ROWS = 100_000
_LONGEST_TEXT = 500
_NODE_COLUMNS = ("node_name", "node", "node_uid")

Row = dict[str, Any]


class Found(NamedTuple):
    """A finding as this run sees it."""

    node_name: str | None
    subject: str | None
    detail: str | None
    since: datetime | None


@dataclass
class Evaluation:
    check: Check
    found: dict[tuple[str | None, str], Found] = field(default_factory=dict)
    """By cluster and the hash of the key."""
    untold: dict[str, str] = field(default_factory=dict)
    """The clusters of which having no row proves nothing, each with the reason."""
    not_applicable: dict[str, str] = field(default_factory=dict)
    """The clusters that lack what a built-in check reads, as an imported one lacks Events."""
    error: str | None = None


class Scope:
    """The clusters that a run is about."""

    def __init__(self, reader: Reader, config: Config, globs: Sequence[str], tags: Sequence[str]) -> None:
        self.reader, self.selection = reader, Selection(reader, globs, tags)
        self.is_narrowed = bool(globs or tags)
        self._names = set(self.selection.names)
        self.retired = {cluster.name for cluster in self.selection.clusters if cluster.state == "retired"}
        self.untold = doubts(self.selection).untold
        if not self.is_narrowed:
            expected = {reader.manifest.name_now(name) for name, each in config.clusters.items() if each.enabled}
            self.untold |= dict.fromkeys(sorted(expected - self._names), "never observed")

    def covers(self, cluster: str | None) -> bool:
        """A finding with no cluster may be about any."""
        return cluster is None or cluster in self._names or not self.is_narrowed


def evaluate(check: Check, scope: Scope) -> Evaluation:
    """A query always runs over the whole fleet, so that narrowing a run cannot change what a row says."""
    reader, untold = scope.reader, scope.untold
    try:
        result: Any
        not_applicable = {}
        if check.file and check.file.error:
            return Evaluation(check, error=check.file.error)
        if check.threshold is not None and not check.file:
            not_applicable = _lacking(check, scope)
            result = reader.query(check.sql, {"threshold": check.threshold})
        elif check.report:
            answer = prepare_report(reader, check.report, check.options)
            own = {name: why for name, why in answer.untold.items() if scope.covers(name)}
            is_of_all = not {"cluster", "clusters", "tag", "tags"} & set(check.options)
            untold = own | {name: why for name, why in untold.items() if is_of_all or name in answer.clusters}
            result = reader.query(answer.query.sql)
        else:
            sql = check.file.filled(lambda name: _as_sql(check.threshold)) if check.file else check.sql
            not_applicable = _lacking(replace(check, needs=kinds_read(reader, sql)), scope)
            result = run_read_only(reader, sql)
        found = {key: each for key, each in _findings(check, result).items() if scope.covers(key[0])}
    except (NodeledgerError, duckdb.Error) as error:
        cause = without_excerpt(error)
        return Evaluation(check, error=check.file.blame(cause) if check.file else cause)
    # Advisories that were once imported are expected to be kept up.
    untold = untold | {name: not_applicable.pop(name) for name, why in [*not_applicable.items()] if why == ARE_OLD}
    return Evaluation(check, found, untold, not_applicable)


def _lacking(check: Check, scope: Scope) -> dict[str, str]:
    def rows(sql: str) -> list[Any]:
        return scope.reader.query(sql).fetchall() if sql else []

    lacking = {name: why for name, why in rows(check.unknown) if scope.covers(name)}
    if check.needs:
        exempt = {name for (name,) in rows(check.unless)}
        lacking |= doubts(
            scope.selection, needs=[each.split("|") for each in check.needs.split()], exempt=exempt
        ).untold
    return {name: why for name, why in lacking.items() if name not in scope.untold}


def _as_sql(threshold: timedelta | int | str | None) -> str:
    return f"to_seconds({threshold.total_seconds()})" if isinstance(threshold, timedelta) else str(threshold)


def _findings(check: Check, result: Any) -> dict[tuple[str | None, str], Found]:
    columns = [column[0].lower() for column in result.description]
    key = [name for name in _NODE_COLUMNS if name in columns][:1] if check.key is None else map(str.lower, check.key)
    names = [name for name in key if name != "cluster"]
    for name in map(str.lower, check.key or ()):
        if name not in columns:
            raise NodeledgerError(f'its key names "{name}", which is not one of its columns. {choices(name, columns)}')
    rows = result.fetchmany(_MOST_ROWS + 1)
    if len(rows) > _MOST_ROWS:
        raise NodeledgerError(f"it has over {_MOST_ROWS:,} rows. Group them, or ask for fewer.")
    groups: dict[tuple[str | None, str], list[Row]] = {}
    for values in rows:
        row = dict(zip(columns, values, strict=True))
        key_hash = xxh3_128_hexdigest(as_json([row[name] for name in sorted(names)]).encode())
        groups.setdefault((as_text(row.get("cluster")) or None, key_hash), []).append(row)
    return {identity: _described(group, names) for identity, group in groups.items()}


def _described(rows: list[Row], key: list[str]) -> Found:
    """Rows with the same key are one finding."""
    first = rows[0]
    nodes = {as_text(row.get("node_name", row.get("node"))) for row in rows}
    times = [row["since"] for row in rows if isinstance(row.get("since"), datetime)]
    rest = {
        name: value
        for name, value in first.items()
        if value is not None and name not in ("cluster", "is_stale", *key, *(["since"] if times else []))
    }
    detail = as_text(rest.get("detail")) or ", ".join(f"{name}={as_text(value)}" for name, value in rest.items())
    words = (("" if name in _NODE_COLUMNS else f"{name}=") + as_text(first[name]) for name in key)
    more = f" (first of {len(rows):,} rows)" if len(rows) > 1 else ""
    return Found(
        node_name=(nodes.pop() or None) if len(nodes) == 1 else None,
        subject=" ".join(words)[:_LONGEST_TEXT] or None,
        detail=(detail[:_LONGEST_TEXT] + more).strip() or None,
        since=min((time if time.tzinfo else time.replace(tzinfo=UTC) for time in times), default=None),
    )
