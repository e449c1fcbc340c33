"""What there is to declare about a kind of Kubernetes object. Each kind's declaration is a module in `kinds/`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict

import msgspec

from nodeledger.declaration import Declaration
from nodeledger.tables import TABLES, Table

if TYPE_CHECKING:
    import polars as pl

Json = dict[str, Any]
Rows = dict[str, list[Json]]
"""One object's rows, by table. Objects have most of their rows in common and share them, so a row is never changed."""
MISFITS = ""
"""In place of a table: the `column` and `type` of each value that had the wrong type, and is not kept."""
Derive = Callable[[Json], Json]
"""Gives the derived columns of a row, under the rules in force."""

_IDENTITY = ("apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.uid")
_encode = msgspec.json.Encoder().encode
_PATH_STEP = re.compile(r"\[([^\]]+)\]|([^.\[]+)")


@dataclass(frozen=True, eq=False, kw_only=True)
class Kind:
    """A path below is like `spec.containers.image`. It passes through lists, and a key with dots goes in brackets."""

    name: str
    name_in_api: str = ""
    """What the API calls it, where that is the name of another kind here."""
    group: str
    versions: tuple[str, ...]
    """Newest first. The first that a cluster serves is listed."""
    plural: str
    is_namespaced: bool = False
    selectors: tuple[str, ...] = ("",)
    """Field selectors, each listed by itself. Only an append-only kind may have several."""

    is_default: bool = True
    """Whether it is collected when the config does not name it."""
    comes_with: str = ""
    """A kind that brings this one along when `extra_kinds` names it."""
    is_primary: bool = False
    """Its list is the observation of a cluster: it is read first, and a cluster fails or is fresh with it."""
    is_denial_expected: bool = False
    """It is collected by default, but a cluster's owner may well grant the right to nodes and not to it.

    A 403 is then a row of the ledger and no warning, `watch` asks again only at each resync, and `status` says what to
    grant.
    """
    explains_other_clusters: bool = False
    """Its objects are evidence about nodes that are in another cluster, whose facts must follow them."""
    is_busy: bool = False
    """Its objects come and go all the time, so `watch` gathers their changes for longer before it makes a snapshot."""

    allow: tuple[str, ...] = ()
    """If there are any, the only paths that the extractor reads, beside those that identify the object."""
    select: Callable[[Json], Json | None] | None = None
    """Takes what is allowed, and gives what to keep, or None. It is to a file what `selectors` are to a list."""
    volatile: tuple[str, ...] = ()
    """Paths that are not content, beside the heartbeats and the bookkeeping in metadata. They pass through no list."""
    stand_in_uid: str = "{kind}/{namespace}/{name}"
    """The identity of an object that has no uid."""
    has_nested_keys: bool = False
    """It declares or selects other objects' labels and annotations, to which the key lists apply too."""
    label_columns: tuple[tuple[str, str], ...] = ()
    """Each column of its root table that only repeats one of its own labels, with the key, so that `scrub` finds it."""

    table: str
    """Its root table in `schemas/tables/`, whose role says whether the kind has history or is append-only.

    `get` rebuilds a document from the columns' paths, unless `sql/views/<table>_documents.sql` says how, and shows the
    plain columns, unless `sql/commands/get/<table>.sql` chooses others.
    """
    custom_table: Table | None = None
    declaration: Declaration | None = None
    """A custom kind has these two in place of a file in `schemas/tables/`."""
    rows: Callable[[Json, Derive], Rows] | None = None
    """Takes a document apart. By default, each column is filled from its path, and the rest goes to `extra`."""
    compute: "Callable[[str, pl.DataFrame], pl.DataFrame] | None" = None
    """Fills those columns of a table that are best computed a whole column at a time."""

    short_names: tuple[str, ...] = ()
    """For `get`."""
    is_in_diff: bool = True
    """Whether `diff` compares its documents field by field."""
    recognise: Callable[[Json], bool] | None = None
    """Whether a saved document that names no kind is one of these."""
    has_common_name: bool = False
    """Other API groups have a kind of this name, so a saved document must name its group."""
    other_groups: tuple[str, ...] = ()
    """Other API groups that show the same objects. They are not listed, but saved ones are read through `select`."""
    own_time: Callable[[Json], int | None] | None = None
    """When a saved document last happened, in microseconds since 1970. The newest dates the file's snapshot of them."""
    always_in: str = ""
    """A namespace that has some in every cluster, by which a saved list of too few namespaces shows."""

    @property
    def api_kind(self) -> str:
        return self.name_in_api or self.name

    @property
    def root(self) -> Table:
        return self.custom_table or TABLES[self.table]

    @property
    def tables(self) -> list[Table]:
        """The root first, and then the tables that name it as theirs."""
        return [self.root, *(table for table in TABLES.values() if table.root == self.table != table.name)]

    @property
    def is_append_only(self) -> bool:
        return self.root.role == "append_only"

    @property
    def resource(self) -> str:
        """Its name in a grant of rights, such as `nodepools.karpenter.sh`."""
        return f"{self.plural}.{self.group}".rstrip(".")

    def stand_in(self, namespace: object, name: object) -> str:
        return self.stand_in_uid.format(kind=self.name, namespace=namespace or "", name=name)

    def api_version(self, version: str) -> str:
        return f"{self.group}/{version}" if self.group else version

    def list_paths(self) -> list[str]:
        return [f"/{'apis' if self.group else 'api'}/{self.api_version(v)}/{self.plural}" for v in self.versions]

    def extract(self, document: msgspec.Raw) -> msgspec.Raw | None:
        """What may enter the inbox of a document, if anything. Every way in takes these two steps."""
        return self.selected(self.allowed(document)) if self.select or self.allow else document

    def allowed(self, document: msgspec.Raw) -> Json:
        try:
            return self._decode(document)
        except msgspec.ValidationError:  # Some field has an odd shape.
            kept: Json = _allowed(msgspec.json.decode(document, type=dict), self._allow_tree)
            return kept

    def selected(self, allowed: Json) -> msgspec.Raw | None:
        kept = self.select(allowed) if self.select else allowed
        return None if kept is None else msgspec.Raw(_encode(kept))

    @cached_property
    def _decode(self) -> Callable[[msgspec.Raw], Json]:
        """It passes over what is not allowed, and builds nothing for it."""
        return msgspec.json.Decoder(_shape(self._allow_tree) if self.allow else dict).decode

    @cached_property
    def _allow_tree(self) -> Json:
        """Each key that is allowed, with what is allowed under it, or None for everything."""
        tree: Json = {}
        for *parents, leaf in sorted(map(steps, (*_IDENTITY, *self.allow)), key=len, reverse=True):
            branch = tree
            for key in parents:
                branch = branch.setdefault(key, {})
            branch[leaf] = None
        return tree


Kinds = Mapping[str, Kind]
"""By name."""


def steps(path: str) -> list[str]:
    return [bracketed or bare for bracketed, bare in _PATH_STEP.findall(path)]


def _shape(tree: Json) -> Any:
    fields: Json = dict.fromkeys(tree, Any)
    for key, under in tree.items():
        if under is not None:
            inner = _shape(under)
            fields[key] = inner | list[inner] | None  # type: ignore[valid-type]
    return TypedDict("Allowed", fields, total=False)  # type: ignore[operator]


def _allowed(value: Any, tree: Json) -> Any:
    if type(value) is list:
        return [_allowed(element, tree) for element in value]
    if type(value) is not dict:  # It has none of the fields that are allowed here, and could be anything.
        return None
    return {
        key: value[key] if under is None else _allowed(value[key], under) for key, under in tree.items() if key in value
    }
