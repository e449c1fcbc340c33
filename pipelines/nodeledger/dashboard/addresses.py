"""Which page a request is for, and the parameters that it may have."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from starlette.datastructures import QueryParams

from nodeledger.analytics.request import OPTIONS
from nodeledger.dashboard import search
from nodeledger.dashboard.links import FILTERS, OF_ANY_PAGE, Links
from nodeledger.dashboard.pages import (
    capacity,
    cluster,
    collection,
    cost,
    fleet,
    node,
    nodes,
    reliability,
    reports,
    security,
    timeline,
    upgrades,
)
from nodeledger.dashboard.panel import Page
from nodeledger.dashboard.scope import Scope, known_clusters, no_such_cluster
from nodeledger.dashboard.source import PageReader
from nodeledger.errors import UsageError, choices

_REPEATED = ("cluster", "tag", "label", "by", *search.EXACT)


@dataclass(frozen=True)
class Address:
    page: Callable[[Scope], Page | str]
    parameters: Sequence[str] = ()
    """Its own, beside the filters and those of any page."""
    cluster: str | None = None
    is_report: bool = False
    """A report checks its own options, and chooses its own clusters, since it may go by the tags that they once had."""

    def scope(self, reader: PageReader, links: Links, *, is_blank: bool = False) -> Scope:
        return Scope(reader, links, self.cluster, is_filtered=not self.is_report, is_blank=is_blank)

    def check(self, query: QueryParams) -> None:
        """A parameter that was passed over would give a right answer to another question."""
        for name in (name for name in query if name in OF_ANY_PAGE or not self.is_report):
            if name not in self._known:
                raise UsageError(f'This page has no parameter "{name}". {choices(name, self._known)}')
            if len({*map(str.strip, query.getlist(name))} - {""}) > 1 and name not in _REPEATED:
                raise UsageError(f"{name} was given more than once, and takes one value.")
        if query.get("kiosk", "").strip() not in ("", "0", "1"):
            raise UsageError("kiosk is 1 or 0.")

    def known_part(self, query: QueryParams) -> QueryParams:
        return QueryParams([(name, value) for name, value in query.multi_items() if name in self._known])

    @property
    def _known(self) -> list[str]:
        return [*(() if self.is_report else FILTERS), *self.parameters, *OF_ANY_PAGE]


TABS = {
    "Fleet": Address(fleet.page),
    "Nodes": Address(nodes.page, ("seen", "at", "sort", *search.PARAMETERS)),
    "Timeline": Address(timeline.page, ("show", "find", "node", "at")),
    "Reliability": Address(reliability.page),
    "Upgrades": Address(upgrades.page, ("software", "has")),
    "Security": Address(security.page, ("advisory", "severity")),
    "Capacity": Address(capacity.page),
    "Cost": Address(cost.page, ("month", "by")),
    "Collection": Address(collection.page),
    "Reports": Address(reports.index),
}


def of_report(name: str) -> Address:
    return Address(partial(reports.page, name=name), [flag for flag, *_ in OPTIONS.values()], is_report=True)


def of_cluster_or_node(reader: PageReader, path: str) -> Address:
    """`path` is what follows /clusters/. A cluster's name may hold slashes, so the known names say where it ends."""
    known = known_clusters(reader)
    name = max((name for name in known if path == name or path.startswith(f"{name}/nodes/")), key=len, default=None)
    if name is None:
        raise no_such_cluster(path.partition("/nodes/")[0], known)
    if path == name:
        return Address(cluster.page, cluster=name)
    return Address(partial(node.page, asked=path.removeprefix(f"{name}/nodes/")), node.PARAMETERS, name)
