"""What must be found out about a user's own query, where one of ours has it in its header."""

import re

import duckdb

from nodeledger.analytics.connection import Reader
from nodeledger.analytics.selection import Selection
from nodeledger.errors import NodeledgerError, UsageError, without_excerpt
from nodeledger.warehouse.engine import scalar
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
    tables = {name.removesuffix("_history").removesuffix("_at") for name in relations_read(reader, sql)}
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
