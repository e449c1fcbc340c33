"""The Cost page: a calendar month against the one before."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from markupsafe import Markup
from starlette.exceptions import HTTPException

from nodeledger.analytics.request import read_options
from nodeledger.analytics.vocabulary import listed
from nodeledger.dashboard import counts
from nodeledger.dashboard.links import Parameter
from nodeledger.dashboard.markup import UNKNOWN, anchor, joined, money, notice, part, percent, quiet, text, words
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import Fragment, Query, answer, ordered, report, sql
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Cell, Table, cluster
from nodeledger.times import now, utc_month

_NO_HOURS = "Hours are counted between snapshots, and neither month has two with a node."
_GROUPS = ("cluster", "cluster,pool", "namespace", "namespace,workload", "instance_type", "capacity_type")
_YOUNG_MONTH = timedelta(days=3)


def page(scope: Scope) -> Page:
    month = read_options({"month": scope.text("month")}).month or _default_month(scope)
    has_teams = any("team" in row["tags"] for row in scope.clusters.values())
    by = ",".join(scope.texts("by")) or ("team" if has_teams else "cluster")
    of_month = partial(report, scope, month=f"{month:%Y-%m}")
    total = Panel(
        "total",
        f"{month:%B %Y}",
        _months(scope, month, None),
        partial(_tiles, scope, month),
        _NO_HOURS,
        "What the nodes cost: billed where a bill was imported, and otherwise estimated from your prices.",
    )
    unpriced = of_month("cost", by=["cluster", "instance_type", "capacity_type"])
    lacks = {"cluster": "Cluster", "instance_type": "Type", "capacity_type": "Capacity", "unpriced_hours": "Hours"}
    no_bill = 'No imported bill has these nodes in this month. Run "nodeledger import-bill".'
    parts = {"part": lambda row: words(row["part"]).capitalize()}
    panels = [
        total,
        _groups(scope, month, by),
        Panel(
            "unpriced",
            "What has no price",
            ordered(unpriced, "unpriced_hours desc, cluster, instance_type, capacity_type", where="unpriced_hours > 0"),
            Table(lacks, {"unpriced_hours": partial(_unpriced, scope, month)}, rows=6),
            "No node-hour of this month is known to lack a price.",
            'These node-hours are in no cost. Run "nodeledger import-bill", or set prices in the config and load.',
            width=7,
        ),
        Panel(
            "bill",
            "The bill's parts",
            of_month("bill"),
            Table({"part": "Part", "cost": "Cost", "currency": "Currency"}, parts),
            no_bill,
            "The imported bills, with the charges that are no node's.",
            width=5,
        ),
        Panel("savings", "Savings", of_month("savings"), _savings, no_bill, "The billed nodes against list prices."),
    ]
    return Page("Cost", panels, filters=("cluster", "tag"), form=_form(scope, month, by, has_teams))


def _default_month(scope: Scope) -> datetime:
    """That of the window's end, unless it has hardly begun."""
    month = utc_month(scope.stop)
    return utc_month(month, -1) if scope.stop - month < _YOUNG_MONTH and (scope.first_ok_at or month) < month else month


def _form(scope: Scope, month: datetime, by: str, has_teams: bool) -> Markup:
    here = scope.links.here
    near = [each for each in (utc_month(month, -1), month, utc_month(month, 1)) if each <= max(month, now())]
    months = [(f"{each:%b %Y}", here(month=f"{each:%Y-%m}"), each == month) for each in near]
    groups = [(words(each.rpartition(",")[2]), here(by=each), each == by) for each in ("team",) * has_teams + _GROUPS]
    fields = [
        {"name": "month", "label": "Month", "hint": f"{month:%Y-%m}"},
        {"name": "by", "label": "By", "hint": "a tag, label:KEY or pod-label:KEY"},
    ]
    beside = part("segments", label="Months", options=months) + part("segments", label="Groups", options=groups)
    return part("controls", links=scope.links, fields=fields, beside=beside)


def _cost(scope: Scope, month: datetime, by: str | None) -> Query:
    return report(scope, "cost", month=f"{month:%Y-%m}", by=by or [])


def _months(scope: Scope, month: datetime, by: str | None) -> Query:
    later = _cost(scope, month, by)
    try:
        earlier = _cost(scope, utc_month(month, -1), by)
    except HTTPException:  # No cluster had the tag yet.
        earlier = ordered(later, "currency", where="false")
    both = sql(scope, "cost_months", later=later, earlier=earlier, groups=Fragment(listed(later.by)))
    return replace(both, report="cost", options=later.options, by=later.by) if by else both


def _lacks(scope: Scope, month: datetime) -> list[str]:
    """Why a month's cost is not that of the whole month."""
    try:
        found = answer(scope, _cost(scope, month, None))
    except HTTPException as error:
        return [error.detail]
    unseen = [warning for warning in found.warnings if "was pruned" in warning or "were lost" in warning]
    if any(gap.cause != "retired" for gaps in found.gaps.values() for gap in gaps):
        unseen += [warning for warning in found.warnings if warning.startswith("not observed")]
    running = [f"{month:%B} is not over."] * (now() < utc_month(month, 1))
    return running + [f"{month:%B} was not wholly observed: {warning}" for warning in unseen]


def _change(row: Row, *, is_whole: bool) -> Any:
    """A share is given only where both figures are of whole months with every price."""
    if row["cost"] is None or row["previous_cost"] is None:
        return None
    change = row["cost"] - row["previous_cost"]
    has_share = is_whole and row["previous_cost"] and not (row["unpriced_hours"] or row["previous_unpriced_hours"])
    share = f"{change / row['previous_cost']:+.1%}".replace("-", "\N{MINUS SIGN}") if has_share else None
    return joined(money(change, "+"), share and quiet(f"({share})"))


def _tiles(scope: Scope, month: datetime, rows: list[Row]) -> Markup:
    lacks, lacked = _lacks(scope, month), _lacks(scope, utc_month(month, -1))
    shares = scope.reader.rows(_cost(scope, month, "namespace").sql)
    tiles: list[Row] = []
    for row in rows:
        currency, change = row["currency"] or "", _change(row, is_whole=not (lacks or lacked))
        earlier = "a part of the month" if lacked and row["previous_cost"] is not None else ""
        tiles += [
            {"label": f"Total {currency}".strip(), "value": money(row["cost"])}
            | {"note": "a part of the month" if lacks and row["cost"] is not None else ""},
            {
                "label": f"{utc_month(month, -1):%B} {currency}".strip(),
                "value": money(row["previous_cost"]),
                "note": earlier,
            },
            {"label": f"Change {currency}".strip(), "value": change or UNKNOWN}
            | {"note": "between unlike parts of months" if change and (lacks or lacked) else ""},
            _idle([each for each in shares if each["currency"] == row["currency"] and each["cost"]], currency),
        ]
    hours = [row["unpriced_hours"] for row in rows if row["unpriced_hours"] is not None]
    unpriced = {"label": "No price", "value": text(round(sum(hours))) if hours else UNKNOWN, "note": "node-hours"}
    return part("tiles", tiles=[*tiles, unpriced]) + (notice([*lacks, *lacked]) if lacks or lacked else "")


def _idle(rows: list[Row], currency: str) -> Row:
    costs = {row["namespace"]: row["cost"] for row in rows}
    untold = costs.pop("(unknown)", 0)
    if not (told := sum(costs.values())):
        return {"label": "Idle share", "value": UNKNOWN, "note": "it takes pods and prices"}
    note = f"{money(costs.get('(idle)', 0))} {currency} that no pod requested"
    rest = f"; the pods of {percent(untold / (told + untold))} of the cost are unknown" if untold else ""
    return {"label": "Idle share", "value": percent(costs.get("(idle)", 0) / told), "note": note + rest}


def _groups(scope: Scope, month: datetime, by: str) -> Panel:
    query = _months(scope, month, by)

    def amount(column: str, of: datetime, row: Row) -> Markup:
        """A group with no row in a month cost nothing only if all of that month was observed."""
        has_no_row = row[column] is None and row[column.replace("cost", "unpriced_hours")] is None
        return money(0 if has_no_row and not _lacks(scope, of) else row[column])

    cells: dict[str, Cell] = {name: partial(_group, scope, month, query, name) for name in query.by} | {
        "cost": partial(amount, "cost", month),
        "previous_cost": partial(amount, "previous_cost", utc_month(month, -1)),
        "change": lambda row: _change(row, is_whole=not (_lacks(scope, month) or _lacks(scope, utc_month(month, -1)))),
        "unpriced_hours": lambda row: round(row["unpriced_hours"] or 0, 1) or None,
    }
    columns = {name: words(name.removeprefix("tag_")).capitalize() for name in query.by}
    columns |= {"cost": f"{month:%B}", "previous_cost": f"{utc_month(month, -1):%B}", "change": "Change"}
    columns |= {"currency": "Currency", "source": "Source", "unpriced_hours": "Hours with no price"}
    title = f"By {' and '.join(words(name.removeprefix('tag_')) for name in query.by)}"
    return Panel("groups", title, query, Table(columns, cells, rows=12), _NO_HOURS)


def _group(scope: Scope, month: datetime, query: Query, column: str, row: Row) -> Any:
    """The last of a row's groups leads a step down: from a tag or a cluster to its pools, and from those to nodes."""
    value, deeper = row[column], {"by": "cluster,pool", "month": f"{month:%Y-%m}", "panel": None}
    if column != query.by[-1]:
        return cluster(scope, value) if column == "cluster" else value
    if query.by == ["cluster"]:
        return anchor(scope.short_names[value], scope.links.here(cluster=value, tag=None, **deeper))
    grouping = answer(scope, query).query.grouping
    if [column] == query.by == [*grouping.tags] and (tagged := counts.with_tag(scope, grouping.tags[column], value)):
        return anchor(value, scope.links.here(tag=tagged["tag"], **deeper))
    filters = counts.of_groups(query.by, row) | ({"cluster": row["cluster"], "tag": None} if "cluster" in row else {})
    filters["label"] = [f"{key}={row[name]}" for name, key in grouping.labels.items()]
    is_of_nodes = all(
        name == "cluster" or name in grouping.labels or counts.of_groups([name], row) for name in query.by
    )
    has_hours = row["unpriced_hours"] is not None
    return anchor(value, _nodes(scope, month, filters)) if is_of_nodes and has_hours else value


def _unpriced(scope: Scope, month: datetime, row: Row) -> Markup:
    filters = counts.of_groups(["instance_type", "capacity_type"], row) | {"cluster": row["cluster"], "tag": None}
    return anchor(round(row["unpriced_hours"], 1), _nodes(scope, month, filters))


def _nodes(scope: Scope, month: datetime, filters: dict[str, Parameter]) -> str:
    end = min(utc_month(month, 1), now().replace(microsecond=0))
    return scope.links.machines(
        seen="window", virtual=None, until=end, window=f"{(end - month).total_seconds():.0f}s", **filters
    )


def _savings(rows: list[Row]) -> Markup:
    tiles: list[Row] = []
    labels = {"negotiated": "Negotiated", "commitment": "Commitments", "spot": "Spot"}
    for row in rows:
        currency = row["currency"]
        if row["saving"] is None:
            known = "cost" if row["list_cost"] is None else "list_cost"
            tiles.append(
                {"label": f"Not compared {currency}", "value": money(row[known]), "note": "the bill lacks a price"}
            )
            continue
        share = percent(row["saving"] / row["list_cost"] if row["list_cost"] else None)
        tiles.append(
            {
                "label": f"Saved {currency}",
                "value": money(row["saving"]),
                "note": f"{share} of list prices" if row["list_cost"] else "",
            }
        )
        tiles.append({"label": f"At list prices {currency}", "value": money(row["list_cost"])})
        tiles += [{"label": f"{label} {currency}", "value": money(row[name])} for name, label in labels.items()]
    return part("tiles", tiles=tiles)
