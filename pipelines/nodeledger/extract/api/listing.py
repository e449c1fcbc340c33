"""One complete, consistent list of one kind, or a Failure."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Raw, Struct, field

from nodeledger.extract.api.client import Client, Query, too_large
from nodeledger.extract.api.deadline import Deadline
from nodeledger.extract.api.discovery import Discovery
from nodeledger.extract.api.failure import Failure
from nodeledger.extract.files.refusals import MAX_BYTES, MAX_OBJECT_BYTES
from nodeledger.kind import Kind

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


_decode_list = msgspec.json.Decoder(_List).decode
_decode_named = msgspec.json.Decoder(Named).decode


def read_list(
    client: Client,
    kind: Kind,
    size: int,
    deadline: Deadline,
    consume: Callable[[Iterator[Page]], T],
    discovery: Discovery | None = None,
) -> T:
    """Give `consume` the pages, at least one. It must keep nothing if they raise, and may then be called again.

    The lists of one snapshot share a `discovery`, so that it is asked once.
    """
    for _ in range(LISTS - 1):
        try:
            return consume(_pages(client, kind, size, deadline, discovery))
        except Failure as failure:
            # A 410's new token continues an inconsistent list, so start again.
            if failure.error_class != "expired":
                raise
    return consume(_pages(client, kind, size, deadline, discovery))


def first_page(
    client: Client, kind: Kind, size: int, deadline: Deadline, selector: str = "", discovery: Discovery | None = None
) -> Page:
    """From the newest version that the cluster serves."""
    discovery = discovery or Discovery(client, deadline)
    is_doubtful = False
    for version, path in zip(kind.versions, kind.list_paths(), strict=True):
        if discovery.has_ruled_out(kind, version) or (is_doubtful and discovery.serves(kind, version) is False):
            continue
        try:
            return client.get(path, {"limit": size, **selecting(selector)}, deadline, partial(_page, kind, path))
        except Failure as failure:
            # Rights are checked first, so a kind that is not there can be forbidden too.
            is_doubtful = bool(kind.group) and failure.error_class in ("not_found", "forbidden")
            if is_doubtful and discovery.serves(kind, version) is False:
                continue
            if is_doubtful and failure.error_class == "not_found":
                raise Failure(
                    "not_found",
                    "the list was not found (HTTP 404), but discovery does not confirm that the cluster lacks the "
                    "kind. Check any proxy in between.",
                ) from None
            raise
    for version in discovery.versions(kind) or ():
        if version not in kind.versions and discovery.serves(kind, version):
            raise Failure(
                "not_found",
                f"the cluster serves the kind only as {client.quote(kind.api_version(version))}, which this release "
                "cannot read. Upgrade the older of the two, or change kinds in the config.",
            )
    return Page([], [], Position(), None)


def read_facts(client: Client, deadline: Deadline) -> Facts:
    """What the cluster tells about itself. Neither fact is worth losing a list for."""
    namespace = version = None
    with suppress(Failure):  # The deadline has passed.
        namespace = client.ask(IDENTITY_PATH, Named, deadline.within(_FACT_SECONDS))
        version = client.ask("/version", _Version, deadline.within(_FACT_SECONDS))
    return Facts(version.git_version if version else None, namespace.metadata.uid or None if namespace else None)


def key_of(document: Raw, kind: Kind) -> Metadata:
    """Raises ValueError unless the document is an object of this kind with a name."""
    if len(document) > MAX_OBJECT_BYTES:
        raise too_large(f"one {kind.name}", MAX_OBJECT_BYTES)
    named = _decode_named(document)
    if not named.metadata.name or named.kind not in (None, "", kind.api_kind):
        raise ValueError
    return named.metadata


def selecting(selector: str) -> Query:
    return {"fieldSelector": selector} if selector else {}


def _pages(client: Client, kind: Kind, size: int, deadline: Deadline, discovery: Discovery | None) -> Iterator[Page]:
    """With only what the kind lets into the inbox."""
    for selector in kind.selectors:
        for page in _selected_pages(client, kind, size, deadline, selector, discovery):
            kept = [
                (item, key)
                for item, key in zip(map(kind.extract, page.items), page.keys, strict=True)
                if item is not None
            ]
            yield page._replace(items=[item for item, _ in kept], keys=[key for _, key in kept])


def _selected_pages(
    client: Client, kind: Kind, size: int, deadline: Deadline, selector: str, discovery: Discovery | None
) -> Iterator[Page]:
    page = first_page(client, kind, size, deadline, selector, discovery)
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
        query: Query = {"limit": size, "continue": token, **selecting(selector)}
        page = client.get(page.path, query, deadline, partial(_page, kind, page.path))


def _page(kind: Kind, path: str, body: bytes) -> Page:
    wrong = f"the server answered 200, but not with a {kind.api_kind}List"
    try:
        found = _decode_list(body)
    except RecursionError:
        raise Failure("too_large", "the answer is nested too deeply. Check the kubeconfig's server.") from None
    except ValueError as error:
        if "truncated" in str(error):
            raise Failure("bad_response", "the answer was cut short. Check the network.", retry_after=0) from None
        raise _bad(wrong + (": it is an HTML page" if body[:100].lstrip().startswith(b"<") else "")) from None
    if found.kind != f"{kind.api_kind}List":
        raise _bad(wrong)
    items = found.items or []
    try:
        return Page(items, [key_of(item, kind) for item in items], found.metadata or Position(), path)
    except (ValueError, RecursionError):
        raise _bad(f"the list holds an item that is not a {kind.name} with a name") from None


def _bad(cause: str) -> Failure:
    return Failure("bad_response", f"{cause}. Check the kubeconfig's server, and any proxy in between.")
