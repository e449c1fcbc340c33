"""The dashboard's addresses. All are relative, so they hold under whatever path a proxy serves it at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote, urlencode

from starlette.datastructures import QueryParams

from nodeledger.times import rfc3339

FILTERS = ("cluster", "tag", "window", "until")
FOLLOWING = (*FILTERS, "kiosk")
"""The parameters that follow a visitor from page to page."""
OF_ANY_PAGE = ("panel", "page", "as", "part", "csv", "kiosk")
Parameter = str | int | datetime | Sequence[str] | None


@dataclass(frozen=True)
class Links:
    path: str
    """The request's own, as it was sent."""
    query: QueryParams
    own_cluster: str | None = None
    """The cluster that the path names, which takes the place of the filters `cluster` and `tag`."""

    @property
    def root(self) -> str:
        return "../" * (self.path.count("/") - 1) or "./"

    @property
    def is_kiosk(self) -> bool:
        return self.query.get("kiosk", "").strip() == "1"

    def bare(self, path: str, parameters: Mapping[str, Parameter]) -> str:
        pairs = [(name, text) for name, value in parameters.items() for text in _texts(value) if text]
        return self.root + path + (f"?{urlencode(pairs, safe=':')}" if pairs else "")

    def to(self, path: str, /, **parameters: Parameter) -> str:
        """A page, with the filters as they are."""
        kept: dict[str, Parameter] = {name: self.query.getlist(name) for name in FOLLOWING}
        return self.bare(path, kept | parameters)

    def here(self, ending: str = "", /, **changes: Parameter) -> str:
        """This page with some parameters changed. None takes one away."""
        kept = {name: self.query.getlist(name) for name in self.query if name not in ("page", "part")}
        return self.bare(self.path[1:] + ending, kept | changes)

    def cluster(self, name: str) -> str:
        return self.to(f"clusters/{_segments(name)}", cluster=None, tag=None)

    def node(self, cluster: str, node: str, **parameters: Parameter) -> str:
        """`node` is a uid, or a name that the page turns into the uid of the node that had it at `at`."""
        return self.to(f"clusters/{_segments(cluster)}/nodes/{_segments(node)}", cluster=None, tag=None, **parameters)

    def named(self, name: str) -> str:
        """Every node that has had a name."""
        return self.to("nodes", name=name, seen="ever", until=None)

    def machines(self, **parameters: Parameter) -> str:
        """The nodes behind a count. Counts leave virtual nodes out."""
        own: dict[str, Parameter] = {"cluster": self.own_cluster, "tag": None} if self.own_cluster else {}
        return self.to("nodes", **own | {"virtual": "no"} | parameters)


def _texts(value: Parameter) -> Sequence[str]:
    match value:
        case None:
            return []
        case datetime():
            return [rfc3339(value)]
        case str() | int():
            return [str(value)]
    return value


def _segments(name: str) -> str:
    """An ARN keeps its slash, since proxies decode or refuse %2F. `a/../b` does not: a browser would fold it."""
    return quote(name, safe=":@" if {"", ".", ".."} & set(name.split("/")) else ":@/")
