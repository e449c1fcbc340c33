"""The ready answers: each is one file in `sql/reports/`, a query under a header.

The header's first paragraph is the question. Its `name: text` lines are the fields of `Report`. A report takes the
options whose placeholders it has:

    $join_scope                     joins rows that have `cluster` and `node_uid` to the chosen nodes
    $scope, $scope_periods,         the chosen clusters, departures or hours, with all that they are grouped by: each
    $departures, $node_hours,       is a file in `sql/scopes/`
    $observed_hours, $cluster_ranks
    $by, $order                     the columns to group by, each followed by a comma; $by lacks those that a list shows
    $calendar                       day, week and month, if they are asked for, as items of a select list
    $attributes                     over a row of `nodes`: the struct `attributes` to group by, and `is_wanted`
    $node_columns                   over a row of `nodes`: a map of all the columns that --by may name
    $unpacked                       the fields of `attributes`, as items of a select list
    $source                         the rows of one of the header's `sources` in the range
    $workload_labels,               over a row with a namespace and the two maps of labels: those to group by, as items
    $is_wanted_workload             of a select list, and whether --pod-label and --namespace-label let it through
    $start, $stop, $step, $at       --from, --to, --step, --at
    $match, $below, $component,     the options of those names, or NULL
    $severity, $advisory
    $deadlines                      the config's patch_deadlines, as a map of days
    $affected                       the bounds of --affected, as a list of {branch, bound, signs}
    $clusters                       the names of the chosen clusters, as a list

`_values` in report_query.py has the others.
A list that has a CTE `listed`, with `cluster` and `node_uid`, takes --count.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from string import Template
from typing import Any

from nodeledger.analytics.grouping import Grouping
from nodeledger.analytics.request import Request, flag_of
from nodeledger.analytics.vocabulary import CALENDAR, NODE_COLUMNS
from nodeledger.errors import UsageError, choices
from nodeledger.kinds import KINDS
from nodeledger.package_data import names_in, read_header, statement, without_header
from nodeledger.warehouse import catalog
from nodeledger.warehouse.sql_folder import NO_FOLDER, SqlFile, SqlFolder

# The fields of a request that only some reports take, each with the placeholder that shows it.
PLACEHOLDERS = {name: name for name in ("start", "stop", "step", "at", "match", "below", "component", "affected")} | {
    "month": "start",
    "labels": "attributes",
    "count": "count",
    "pod_labels": "workload_labels",
    "namespace_labels": "workload_labels",
    "share_idle": "share_idle",
    "share_namespaces": "share_namespaces",
    "severity": "severity",
    "advisory": "advisory",
}


@dataclass(frozen=True)
class Report:
    name: str
    question: str
    sql: str
    range: str = "0s"
    """How far back it looks by default, or `all`, or `bills` for the time that the stored bills cover."""
    recalls: str = ""
    """How much of the history a report of the latest known state reads."""
    has: str = ""
    """Those names of the vocabulary that its rows have already. The others are looked up on the node."""
    shows: str = ""
    """For a list, those that it shows anyway. `--by` sorts it by them."""
    groups: str = ""
    """Further columns that `--by` may name in this report."""
    day: str = ""
    """For a report of a range, the expression for a row's UTC day."""
    sources: str = ""
    """What `$source` stands for: a fact by node, a fact by its `groups`, and a macro that gives rows by both."""
    counts: str = ""
    """A further column for --count."""
    by: str = ""
    """The default for `--by`."""
    trend: str = ""
    """The columns to draw over the first one, which is a time."""
    no_row: str = ""
    """What to draw where a trend has no row. By default, nothing."""
    first: str = ""
    """The columns that a table for people starts with, since it may have no room for the last ones."""
    note: str = ""
    """What the answer cannot say."""
    needs: str = ""
    """The kinds that it reads beside nodes. `A|B` is either, and `A(x,y)` is needed only where x or y
    is among what is `asked`. `images` is the nodes' lists of images, which `images|Pod` adds any pods to, and
    `advisories` are the imported ones."""
    unless: str = ""
    """A query for the clusters that it can tell without those kinds."""
    gaps: str = "warned"
    """`shown` if its own rows say what was not observed."""
    days: str = ""
    """`whole` if it counts all of the range's first and last day."""
    takes: str = ""
    """`at` if it takes --at as a range of no length."""
    requires: str = ""
    """The options that it cannot do without, each as `name=an example`."""
    unknown: str = ""
    """A query for other clusters that it cannot wholly tell, each with the reason. It may use $start and $stop."""
    file: SqlFile | None = None
    """That of a user's own report, which has few placeholders and no grouping."""

    @property
    def example(self) -> dict[str, str]:
        """The least options that it runs with."""
        return dict(pair.split("=", 1) for pair in self.requires.split())

    @cached_property
    def flags(self) -> list[str]:
        """The options that it takes, beside --cluster, --tag and --by."""
        if self.file:
            return [flag_of(field) for field, name in PLACEHOLDERS.items() if name in self.file.placeholders]
        placeholders = [*Template(with_scopes(self.sql, is_by_node=True)).get_identifiers(), *self.takes.split()]
        placeholders += ["count"] * ("listed as (" in self.sql) + ["start", "stop"] * bool(self.sources)
        return [flag_of(field) for field, name in PLACEHOLDERS.items() if name in placeholders]

    @property
    def columns(self) -> list[str]:
        """What `--by` may name, beside tags and labels."""
        if self.file:
            return []
        of_nodes = NODE_COLUMNS if "--label" in self.flags else ()
        return ["cluster", *of_nodes, *(CALENDAR if self.day else ()), *self.groups.split()]

    @property
    def all_flags(self) -> list[str]:
        return ["--cluster", "--tag", *["--by"] * bool(self.columns), *self.flags]

    def own_groups(self, grouping: Grouping) -> list[str]:
        """Those of the columns to group by that are no cluster's or node's."""
        return [name for name in grouping.columns if name in (*self.groups.split(), *grouping.of_workloads.columns)]

    def is_of_workloads(self, grouping: Grouping) -> bool:
        """Whether it must tell the workloads on a node apart."""
        return bool(self.own_groups(grouping) or grouping.of_workloads.wanted)

    def asked(self, grouping: Grouping, request: Request) -> list[str]:
        """The words that decide which kinds it needs."""
        of_workloads = ["workloads", *grouping.of_workloads.maps] * self.is_of_workloads(grouping)
        return [*grouping.columns, request.component or "", *of_workloads, *["advisory"] * request.has("advisory")]

    def kinds_needed(self, asked: list[str]) -> list[list[str]]:
        """Each list holds kinds of which one must have been collected."""
        return [kinds for kinds, is_needed in self._needs(asked) if is_needed]

    def tables_spared(self, asked: list[str]) -> set[str]:
        """The tables that its query names, but reads only for other options than these."""
        spared = (name for kinds, is_needed in self._needs(asked) if not is_needed for name in kinds)
        return {KINDS[name].table if name in KINDS else name for name in spared}

    def _needs(self, asked: list[str]) -> Iterator[tuple[list[str], bool]]:
        for kinds, only in re.findall(r"([\w|]+)(?:\((.*?)\))?", self.needs):
            yield kinds.split("|"), not only or not set(re.findall(r"\w+", only)).isdisjoint(asked)


def reports(folder: SqlFolder = NO_FOLDER) -> dict[str, Report]:
    """The built-in ones, and then the user's."""
    own = {}
    for name, file in folder.reports.items():
        length = file.fields.get("range", "7d") if {"start", "stop"} & set(file.placeholders) else "0s"
        question = "This file is broken." if file.error else file.doc or f"The rows of {file.file}."
        own[name] = Report(name, question, file.sql, length, note=file.fields.get("note", ""), file=file)
    return _built_in() | own


@cache
def _built_in() -> dict[str, Report]:
    found = {}
    for file in names_in("sql", "reports"):
        sql, name = statement(f"reports/{file}"), file.replace("_", "-")
        question, header = read_header(sql)
        fields: dict[str, Any] = header
        found[name] = Report(name, question, without_header(sql), **fields)
    return found


def with_scopes(sql: str, *, is_by_node: bool) -> str:
    """Unless something must be looked up on the nodes, their clusters are scope enough."""

    def scope(match: re.Match[str]) -> str:
        return f"(\n{with_scopes(without_header(statement(f'scopes/{match[1]}')), is_by_node=is_by_node)})"

    joined = (
        "$node_scope as scope using (cluster, node_uid)" if is_by_node else "$scope_periods as scope using (cluster)"
    )
    return re.sub(rf"\$({'|'.join(names_in('sql', 'scopes'))})\b", scope, sql.replace("$join_scope", f"join {joined}"))


def report_named(name: str, folder: SqlFolder = NO_FOLDER) -> Report:
    known, view = reports(folder), name.replace("-", "_")
    if found := known.get(name.replace("_", "-")):
        return found
    if view in folder.views or (view in catalog.definitions() and catalog.definitions()[view].is_view):
        raise UsageError(f'"{name}" is a view: nodeledger sql "from {view}". For a report: {choices(name, known)}')
    raise UsageError(f'There is no report "{name}". {folder.error or choices(name, known)}')
