"""What must be found out about a user's own query, where one of ours has it in its header."""

import re
from collections.abc import Iterable

import duckdb

from nodeledger.analytics.connection import Reader
from nodeledger.analytics.selection import Selection
from nodeledger.analytics.unobserved import doubts, histories_in, names_behind
from nodeledger.errors import NodeledgerError, UsageError, without_excerpt
from nodeledger.kinds import PRIMARY
from nodeledger.times import now, rfc3339
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import scalar
from nodeledger.warehouse.facts import facts
from nodeledger.warehouse.sql_folder import SqlFile


def relations_read(reader: Reader, sql: str) -> set[str]:
    """The tables, views and table macros that a query names, also through the user's views. An alias is none."""
    found, queries = set[str](), [sql]
    while queries:
        tree = scalar(reader.prepared(""), "select json_serialize_sql(?::varchar)", [queries.pop()]).lower()
        names = set(re.findall(r'"(?:table|function)_name":"(\w+)"', tree)) - set(re.findall(r'"key":"(\w+)"', tree))
        queries += [reader.folder.views[name].sql for name in names - found if name in reader.folder.views]
        found |= names
    return found


def kinds_read(reader: Reader, sql: str) -> str:
    """Those beside nodes whose tables it reads, as a header's `needs`."""
    return _kinds_behind(reader, relations_read(reader, sql))


def query_doubts(reader: Reader, sql: str) -> list[str]:
    """What the answer to any query may lack. One that reads the past may be about any part of the record."""
    read, selection = " ".join(relations_read(reader, sql)), Selection(reader)
    names = names_behind(reader, read)
    # A fact also reads the kinds that only some fleets have, whose absence is no news.
    direct = catalog.needed_by(read, reader.registry, apart_from=[*facts(), *(f"{name}_within" for name in facts())])
    behind = _kinds_behind(reader, {*direct, *{"pods_history", "kube_events_history"}.intersection(names)})
    needs = [either.split("|") for either in behind.split()]
    needs += [["advisories"]] * bool({"software_matches", "advisory_ranges", "advisory_records"}.intersection(names))
    needs += [["images"]] * bool({"images", "images_history"}.intersection(names))
    tables = histories_in(reader, read) & {*reader.registry.of_kinds}
    tables |= {PRIMARY.table} if {"snapshots", "coverage", "coverage_steps"}.intersection(read.split()) else set()
    first = min((cluster.first_ok_at for cluster in selection.clusters if cluster.first_ok_at), default=None)
    if not (tables and first):
        return doubts(selection, needs=needs).warnings
    found = doubts(selection, first, max(now(), first), needs, tables=tables).warnings
    return [f"nothing was observed before {rfc3339(first.replace(microsecond=0))}.", *found]


def _kinds_behind(reader: Reader, relations: Iterable[str]) -> str:
    tables = {name.removesuffix("_history").removesuffix("_at") for name in relations}
    either: dict[str, list[str]] = {}
    for kind in reader.registry.kinds.values():
        if not kind.is_primary and any(table.name in tables for table in kind.tables):
            either.setdefault(kind.table, []).append(kind.name)
    return " ".join(map("|".join, either.values()))


def of_chosen_clusters(selection: Selection, file: SqlFile, sql: str) -> str:
    """A report's query, bound once so that an error names its file. Without `$clusters`, its rows are filtered."""
    try:
        with selection.reader.user_views(sql):
            columns = [row[0].lower() for row in selection.reader.query(f"describe {sql}").fetchall()]
    except (NodeledgerError, duckdb.Error) as error:
        raise NodeledgerError(file.blame(without_excerpt(error))) from None
    if "clusters" in file.placeholders or not (selection.globs or selection.wanted_tags):
        return sql
    if "cluster" not in columns:
        raise UsageError(file.blame("it has no column cluster and no $clusters, so it takes no --cluster or --tag."))
    return f"select * from (\n{sql})\nwhere cluster in {selection.as_sql()}\n"
