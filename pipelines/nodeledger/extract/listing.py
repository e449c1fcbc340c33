"""One complete, consistent list of one kind, or a Failure."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Raw, Struct, field

from nodeledger.extract.client import Client, Query, too_large
from nodeledger.extract.deadline import Deadline
from nodeledger.extract.failure import Failure
from nodeledger.extract.saved.refusals import MAX_BYTES, MAX_OBJECT_BYTES
from nodeledger.tables import Kind

T = TypeVar("T")

LISTS = 3
"""How many times a list is begun before its expiry counts as a failure."""
MAX_EMPTY_PAGES = 1000
IDENTITY_PATH = "/api/v1/namespaces/kube-system"
_FACT_SECONDS = 10


class Metadata(Struct, frozen=True, gc=False):
    name: str = ""
    namespace: str | None = None
    uid: str | None = None


class Named(Struct):
    metadata: Metadata
    kind: str | None = None


class Position(Struct, rename="camel"):
    resource_version: str | None = None
    token: str | None = field(default=None, name="continue")


class _List(Struct):
    kind: str
    items: list[Raw] | None
    metadata: Position | None = None


class Page(NamedTuple):
    items: list[Raw]
    keys: list[Metadata]
    position: Position
    path: str | None
    """None for the one empty page of a kind that the cluster does not serve."""


class Facts(NamedTuple):
    server_version: str | None = None
    cluster_uid: str | None = None


class _Version(Struct, rename="camel"):
    git_version: str


class _Discovery(Struct):
    resources: list[Metadata]


_decode_list = msgspec.json.Decoder(_List).decode
_decode_named = msgspec.json.Decoder(Named).decode


def read_list(client: Client, kind: Kind, size: int, deadline: Deadline, consume: Callable[[Iterator[Page]], T]) -> T:
    """Give `consume` the pages, at least one. It must keep nothing if they raise, and may then be called again."""
    for _ in range(LISTS - 1):
        try:
            return consume(_pages(client, kind, size, deadline))
        except Failure as failure:
            # A 410's new token continues an inconsistent list, so start again.
            if failure.error_class != "expired":
                raise
    return consume(_pages(client, kind, size, deadline))


def first_page(client: Client, kind: Kind, size: int, deadline: Deadline) -> Page:
    """From the newest version that the cluster serves."""
    for path in kind.list_paths():
        try:
            return client.get(path, {"limit": size}, deadline, partial(_page, kind, path))
        except Failure as failure:
            # Rights are checked first, so a kind that is not there can be forbidden too.
            absent = kind.group and (
                failure.error_class == "not_found"
                or (failure.error_class == "forbidden" and _is_unserved(client, path, deadline))
            )
            if not absent:
                raise
    return Page([], [], Position(), None)


def read_facts(client: Client, deadline: Deadline) -> Facts:
    """What the cluster tells about itself. Neither fact is worth losing a list for."""

    def ask(path: str, shape: type[T]) -> T | None:
        with suppress(Failure, ValueError, RecursionError):
            return client.get(path, {}, deadline.within(_FACT_SECONDS), msgspec.json.Decoder(shape).decode)
        return None

    namespace, version = ask(IDENTITY_PATH, Named), ask("/version", _Version)
    return Facts(version.git_version if version else None, namespace.metadata.uid or None if namespace else None)


def key_of(document: Raw, kind: Kind) -> Metadata:
    """Raises ValueError unless the document is an object of this kind with a name."""
    if len(document) > MAX_OBJECT_BYTES:
        raise too_large(f"one {kind.name}", MAX_OBJECT_BYTES)
    named = _decode_named(document)
    if not named.metadata.name or named.kind not in (None, "", kind.name):
        raise ValueError
    return named.metadata


def _pages(client: Client, kind: Kind, size: int, deadline: Deadline) -> Iterator[Page]:
    page = first_page(client, kind, size, deadline)
    tokens: set[int] = set()
    keys: set[Metadata] = set()
    count = length = empty = 0
    while True:
        keys.update(page.keys)
        count, length, empty = count + len(page.keys), length + sum(map(len, page.items)), empty + (not page.items)
        token = page.position.token
        if hash(token) in tokens or empty > MAX_EMPTY_PAGES:
            raise _bad("the list's continue token loops, so it would never end")
        if len(keys) < count:
            raise _bad("the list holds an object twice, so its pages loop or overlap")
        if length > MAX_BYTES:
            raise too_large("the list", MAX_BYTES)
        yield page
        if not (token and page.path):
            return
        tokens.add(hash(token))
        query: Query = {"limit": size, "continue": token}
        page = client.get(page.path, query, deadline, partial(_page, kind, page.path))


def _page(kind: Kind, path: str, body: bytes) -> Page:
    wrong = f"the server answered 200, but not with a {kind.name}List"
    try:
        found = _decode_list(body)
    except RecursionError:
        raise Failure("too_large", "the answer is nested too deeply. Check the kubeconfig's server.") from None
    except ValueError as error:
        if "truncated" in str(error):
            raise Failure("bad_response", "the answer was cut short. Check the network.", retry_after=0) from None
        raise _bad(wrong + (": it is an HTML page" if body[:100].lstrip().startswith(b"<") else "")) from None
    if found.kind != f"{kind.name}List":
        raise _bad(wrong)
    items = found.items or []
    try:
        return Page(items, [key_of(item, kind) for item in items], found.metadata or Position(), path)
    except (ValueError, RecursionError):
        raise _bad(f"the list holds an item that is not a {kind.name} with a name") from None


def _is_unserved(client: Client, path: str, deadline: Deadline) -> bool:
    """Ask discovery, which is open to every user."""
    version, _, plural = path.rpartition("/")
    try:
        served = client.get(version, {}, deadline, msgspec.json.Decoder(_Discovery).decode)
    except (Failure, ValueError, RecursionError) as error:
        return isinstance(error, Failure) and error.error_class == "not_found"
    return plural not in [resource.name for resource in served.resources]


def _bad(cause: str) -> Failure:
    return Failure("bad_response", f"{cause}. Check the kubeconfig's server, and any proxy in between.")
