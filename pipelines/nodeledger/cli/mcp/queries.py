"""The tools that are no command of the command line. They print as commands do, so one reader takes every answer."""

from collections.abc import Iterator
from contextlib import contextmanager

import click
import duckdb

from nodeledger.analytics.confined import confine, run_confined
from nodeledger.analytics.connection import Reader
from nodeledger.analytics.reports import Report, report_named, reports
from nodeledger.analytics.selection import Selection
from nodeledger.analytics.tables import described, queryable
from nodeledger.analytics.user_sql import query_doubts
from nodeledger.cli import output
from nodeledger.cli.options import the_config, the_warehouse
from nodeledger.cli.report import report
from nodeledger.errors import NodeledgerError


@click.command()
@click.argument("query")
@click.pass_obj
def sql(limits: tuple[int, int], query: str) -> None:
    """Run one read-only DuckDB SELECT on the history of the fleet's Kubernetes nodes.

    The table nodes holds the latest known state, nodes_history holds every version, and nodes_at('2026-03-01') gives
    the state at a time. Other history tables work the same way. A node is identified by cluster and node_uid. Times are
    UTC, and NULL means unknown. Call list_tables and describe_table first, and prefer a report that asks the question.
    """
    most_rows, memory_bytes = limits
    with Reader(the_warehouse(), the_config()) as reader:
        confine(reader, memory_bytes * 3 // 4)
        relation = run_confined(reader, query)
        try:
            output.show(relation.columns, relation.limit(most_rows + 1).fetchall(), "jsonl")
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        except duckdb.Error as error:
            raise NodeledgerError(f"the query failed. {error}") from None
        for warning in query_doubts(reader, query):
            output.warn(warning)


@click.command("list_tables")
def list_tables() -> None:
    """List the tables, views and macros that sql can read. A history table T also has T_history and T_at(time)."""
    with _reading() as reader:
        output.show(["name", "sort", "description"], queryable(reader), "jsonl")


@click.command("describe_table")
@click.argument("name")
def describe_table(name: str) -> None:
    """Describe a table, a view or a macro, and each of its columns."""
    with _reading() as reader:
        doc, columns = described(reader, name)
        output.info(doc)
        output.show(["column", "type", "description"], columns, "jsonl")


@click.command("list_reports")
def list_reports() -> None:
    """List the reports, and the question that each answers."""
    with _reading() as reader:
        output.show(
            ["report", "question"], ((each.name, each.question) for each in reports(reader.folder).values()), "jsonl"
        )
        for problem in reader.folder.problems:
            output.warn(problem)


@click.command("describe_report")
@click.argument("name")
def describe_report(name: str) -> None:
    """Describe a report: its question, the options that it takes, and what it cannot say."""
    with _reading() as reader:
        chosen = report_named(name, reader.folder)
        for note in filter(None, (chosen.question, chosen.note, _default_range(chosen))):
            output.info(note)
        output.show(["option", "description", "example_if_required"], _options(chosen), "jsonl")


def _default_range(chosen: Report) -> str:
    ranges = {"0s": "the latest known state", "all": "all of the record", "bills": "the time that the bills cover"}
    return f"By default it covers {ranges.get(chosen.range, f'the last {chosen.range} of the record')}."


def _options(chosen: Report) -> Iterator[tuple[str, str | None, str | None]]:
    helps = {flag: each.help for each in report.params if isinstance(each, click.Option) for flag in each.opts}
    default = f" By default: {chosen.by}." * bool(chosen.by)
    helps["--by"] = f"{helps['--by']} Its columns for this: {', '.join(chosen.columns)}.{default}"
    for flag in chosen.all_flags:
        yield argument_of(flag), helps[flag], chosen.example.get(flag.removeprefix("--"))


def argument_of(flag: str) -> str:
    """A tool's name for an option of a command."""
    return flag.removeprefix("--").replace("-", "_")


@contextmanager
def _reading() -> Iterator[Reader]:
    with Reader(the_warehouse(), the_config()) as reader:
        yield reader
        for caveat in Selection(reader).caveats():
            output.warn(caveat)


QUERIES = [sql, list_tables, describe_table, list_reports, describe_report]
