"""The panel of open findings, which the Fleet page and each cluster's have."""

from datetime import UTC, datetime
from typing import Any

from nodeledger.dashboard.freshness import named
from nodeledger.dashboard.markup import UNKNOWN, ago, anchor
from nodeledger.dashboard.panel import Panel
from nodeledger.dashboard.queries import sql
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Table
from nodeledger.times import now
from nodeledger.warehouse import check_runs

_NEVER = datetime.min.replace(tzinfo=UTC)
_MOST_TIMES = 3


def open_findings(scope: Scope) -> list[Panel]:
    """There is no panel until a check has run, since an empty one would say that all is well."""
    runs = check_runs.read(scope.reader.warehouse.storage)
    if not runs.ran_at:
        return []

    def subject(row: Row) -> Any:
        name = row["subject"] or row["node_name"] or ""
        is_node = row["node_name"] and row["cluster"] in scope.known
        return anchor(name, scope.links.node(row["cluster"], row["node_name"])) if is_node else name

    def checked(row: Row) -> Any:
        last = runs.ran_on.get(row["cluster"], {}) if row["cluster"] else runs.ran_at
        return ago(now() - last[row["check_name"]]) if row["check_name"] in last else UNKNOWN

    live = [name for name, row in scope.clusters.items() if row["state"] != "retired"]
    by_age: dict[str, list[str]] = {}
    for name in sorted(live, key=lambda name: max(runs.ran_on.get(name, {}).values(), default=_NEVER)):
        times = runs.ran_on.get(name, {}).values()
        by_age.setdefault(f"Last checked {ago(now() - max(times))}" if times else "No run on record", []).append(name)
    said = [f"{when}: {named(scope, names)}." for when, names in by_age.items()]
    about = " ".join(said[:_MOST_TIMES]) + " The others were checked since." * (len(said) > _MOST_TIMES)
    if runs.failing:
        about += f" These could not run: {', '.join(sorted(runs.failing))}."
    is_told = not runs.failing and scope.is_told and all(name in runs.ran_on for name in live)
    columns = {"check_name": "Check", "cluster": "Cluster", "subject": "Subject", "age": "Age", "detail": "Detail"}
    empty = (
        "No finding is on record. A run may have covered only some checks or clusters."
        if is_told
        else "No finding is on record, but not everything could be checked."
    )
    table = Table(columns | {"checked": "Checked"}, {"subject": subject, "checked": checked}, rows=5)
    return [Panel("checks", "Open findings of the checks", sql(scope, "open_findings"), table, empty, about)]
