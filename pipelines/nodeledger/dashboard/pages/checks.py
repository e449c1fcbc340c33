"""The panel of open findings, which the Fleet page and each cluster's have."""

from typing import Any

from nodeledger.dashboard.markup import anchor
from nodeledger.dashboard.panel import Panel
from nodeledger.dashboard.queries import sql
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Table
from nodeledger.times import format_age, now
from nodeledger.warehouse import check_runs


def open_findings(scope: Scope) -> list[Panel]:
    """There is no panel until a check has run, since an empty one would say that all is well."""
    runs = check_runs.read(scope.reader.warehouse.storage)
    if not runs.ran_at:
        return []

    def subject(row: Row) -> Any:
        name = row["subject"] or row["node_name"] or ""
        is_node = row["node_name"] and row["cluster"] in scope.known
        return anchor(name, scope.links.node(row["cluster"], row["node_name"])) if is_node else name

    about = f"The last run of the checks was {format_age(now() - max(runs.ran_at.values()))} ago."
    if runs.failing:
        about += f" These could not run: {', '.join(sorted(runs.failing))}."
    is_told = not runs.failing and scope.is_told
    columns = {"check_name": "Check", "cluster": "Cluster", "subject": "Subject", "age": "Age", "detail": "Detail"}
    empty = (
        "No finding is on record. A run may have covered only some checks or clusters."
        if is_told
        else "No finding is on record, but not everything could be checked."
    )
    table = Table(columns, {"subject": subject}, rows=5)
    return [Panel("checks", "Open findings of the checks", sql(scope, "open_findings"), table, empty, about)]
