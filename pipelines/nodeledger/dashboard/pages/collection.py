"""The Collection page: whether the record can be trusted, and what it costs."""

from datetime import datetime, timedelta
from functools import partial

from markupsafe import Markup

from nodeledger.dashboard import charts, colours
from nodeledger.dashboard.markup import anchor, badge, in_words, part, text
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import ordered, report, sql
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Cell, Table
from nodeledger.times import now
from nodeledger.warehouse.inbox import taken_at

_LINES = 15


def page(scope: Scope) -> Page:
    columns = {"table_name": "Table", "key": "Key", "versions": "Versions", "config_line": "To ignore it"}
    noise = Panel(
        "noise",
        "Noisy keys",
        report(scope, "noise", **{"from": max(scope.start, scope.stop - timedelta(days=7))}),
        Table(columns, rows=8),
        "No node was seen to change in that time.",
        "What started the most versions in the window's last seven days.",
        width=7,
    )
    return Page("Collection", [coverage(scope), gaps(scope), errors(scope), _inbox(scope), noise, _disk(scope)])


def coverage(scope: Scope) -> Panel:
    """It goes on after the last attempt, since a collector that has stopped leaves no later one."""
    stop, empty = scope.until or now(), "No snapshot was tried in the window."
    return Panel("coverage", "Coverage", sql(scope, "coverage", stop=stop), partial(_coverage, scope, stop), empty)


def gaps(scope: Scope) -> Panel:
    columns = {"cluster": "Cluster", "state": "State", "started_at": "From", "ended_at": "To", "hours": "Length"}
    cells: dict[str, Cell] = {
        "ended_at": lambda row: row["ended_at"] or badge("still open", "bad"),
        "hours": lambda row: in_words(timedelta(hours=row["hours"])),
    }
    return Panel(
        "gaps",
        "Gaps",
        ordered(report(scope, "gaps", to=scope.until or now()), "ended_at desc nulls first, started_at, cluster"),
        Table(columns | {"error_class": "Error"}, cells, rows=5),
        "No gap is on record in the window.",
        "When a cluster was not observed. Those that are still open come first.",
    )


def errors(scope: Scope) -> Panel:
    columns = {"error_class": "Class", "cluster": "Cluster", "kind": "Kind", "attempts": "Attempts", "last_at": "Last"}
    table = Table(columns | {"last_error": "Last error"})
    return Panel("errors", "Errors", sql(scope, "errors"), table, "No attempt failed in the window.")


def _coverage(scope: Scope, stop: datetime, rows: list[Row]) -> Markup:
    names = list(dict.fromkeys(row["cluster"] for row in rows))
    lanes = {name: lane for lane, name in enumerate(names if scope.text("panel") else names[:_LINES])}
    stretches = [
        row
        | {
            "lane": lanes[row["cluster"]],
            "link": scope.links.cluster(row["cluster"]),
            "tip": [[text(row["cluster"])], [row["state"], text(row["error_class"])], *charts.period(row)],
        }
        for row in rows
        if row["cluster"] in lanes
    ]
    legend = colours.by_meaning(["observed", "failing", "silent", "lost", "retired"])
    chart = charts.lanes(scope.start, stop, [scope.short_names[name] for name in lanes], stretches, legend)
    more = anchor(f"Show all {len(names)} clusters", scope.links.here(panel="coverage"))
    return chart + part("note", message=more) if len(lanes) < len(names) else chart


def _inbox(scope: Scope) -> Panel:
    inbox = scope.reader.warehouse.inbox
    if inbox.is_hidden():
        return Panel("inbox", "Inbox", [], Table({}), "The inbox belongs to another user, so it cannot be listed.")
    entries = [(name, "set aside", reason.message) for name, reason in inbox.aside().items()]
    entries += [(name, "waiting", "") for name in inbox.waiting()]
    return Panel(
        "inbox",
        f"Inbox: {len(entries):,} not loaded" if entries else "Inbox",
        [{"entry": name, "taken_at": taken_at(name), "state": state, "reason": why} for name, state, why in entries],
        Table({"state": "State", "taken_at": "Taken", "entry": "Entry", "reason": "Reason"}, rows=5),
        "Every snapshot is loaded.",
        "Snapshots of any cluster that are not loaded yet (waiting), or that a load rejected (set aside).",
    )


def _disk(scope: Scope) -> Panel:
    sizes: list[Row] = [
        {"table": name, "files": len(files), "rows": sum(f.rows for f in files), "bytes": sum(f.size for f in files)}
        for name, files in scope.reader.manifest.files.items()
    ]
    sizes.sort(key=lambda row: -row["bytes"])
    cells = {
        "share": lambda row: part("meter", parts=[(row["bytes"] / max(sizes[0]["bytes"], 1), colours.PLAIN)]),
        "bytes": lambda row: f"{row['bytes'] / 1e6:,.2f}",
    }
    table = Table({"table": "Table", "rows": "Rows", "bytes": "MB", "share": ""}, cells, rows=8)
    about = f"The whole warehouse takes {sum(row['bytes'] for row in sizes) / 1e6:,.1f} MB of Parquet."
    return Panel("disk", "Disk", sizes, table, about=about, width=5)
