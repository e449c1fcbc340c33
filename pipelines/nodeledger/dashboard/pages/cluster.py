"""One cluster: its pools, versions, findings and coverage."""

from typing import Any

from nodeledger.dashboard.markup import anchor, badge, part, text
from nodeledger.dashboard.pages import checks, collection, fleet, upgrades
from nodeledger.dashboard.pages.totals import totals
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import report
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Table, nodes


def page(scope: Scope) -> Page:
    [(name, cluster)] = scope.clusters.items()
    facts = {
        "Collection": badge(cluster["state"]),
        "Last observed": cluster["last_ok_at"] or "never",
        "Recorded since": cluster["first_ok_at"],
        "Server": cluster["server_version"],
        "Tags": text([f"{key}={value}" for key, value in cluster["tags"].items()]),
        "More": anchor("Timeline", scope.links.to("timeline", cluster=name)),
    }
    record = [collection.coverage(scope), collection.gaps(scope), collection.errors(scope)]
    content = [
        totals(scope),
        *checks.open_findings(scope),
        fleet.findings(scope),
        _pools(scope),
        upgrades.burn_down(scope, 12),
        upgrades.pools(scope),
        fleet.outages(scope),
    ]
    return Page(
        name,
        [*content, *record] if cluster["state"] == "ok" else [*record, *content],
        section="Fleet",
        trail=[("Fleet", scope.links.to("fleet", cluster=None))],
        lead=part("facts", facts=facts),
        filters=("window", "until"),
    )


def _pools(scope: Scope) -> Panel:
    def spot(row: Row) -> Any:
        if row["spot_share"] is None:
            return None
        return "unknown" if row["unknown_capacity_share"] == 1 else f"{row['spot_share']:.0%}"

    columns = {"pool": "Pool", "nodes": "Nodes", "ready_nodes": "Ready", "declared_nodes": "Declared"}
    columns |= {"spot_share": "Spot", "instance_types": "Types", "kubelet_versions": "Kubelets"}
    cells = {
        "nodes": nodes(scope, until=None),
        "ready_nodes": nodes(scope, "ready_nodes", until=None, state="ready"),
        "spot_share": spot,
    }
    about = "How big each pool is, and what it is made of."
    return Panel("pools", "Pools", report(scope, "pools"), Table(columns, cells), "No pool is on record.", about)
