"""What a server says that it serves. A 404 alone proves nothing, since a proxy gives them too."""

from msgspec import Struct

from nodeledger.extract.api.client import Client
from nodeledger.extract.api.deadline import Deadline
from nodeledger.kind import Kind


class _Version(Struct):
    version: str


class _Group(Struct):
    name: str
    versions: list[_Version]


class _Groups(Struct):
    groups: list[_Group]


class _Resource(Struct):
    name: str


class _Resources(Struct):
    resources: list[_Resource]


class Discovery:
    """For one snapshot of one cluster. Discovery is open to every user, and nothing is asked until it is needed."""

    def __init__(self, client: Client, deadline: Deadline) -> None:
        self._client, self._deadline = client, deadline
        # Not a cached_property: in Python 3.11 its lock is shared by all instances, so clusters would take turns.
        self._was_asked = False
        self._groups: _Groups | None = None

    def serves(self, kind: Kind, version: str) -> bool | None:
        """None when discovery gives no answer."""
        if (versions := self.versions(kind)) is not None and version not in versions:
            return False
        found = self._client.ask(f"/apis/{kind.api_version(version)}", _Resources, self._deadline)
        return None if found is None else any(each.name == kind.plural for each in found.resources)

    def has_ruled_out(self, kind: Kind, version: str) -> bool:
        """Whether the answer that is already at hand lacks this version of the kind's API group."""
        versions = self.versions(kind) if kind.group and self._was_asked else None
        return versions is not None and version not in versions

    def versions(self, kind: Kind) -> list[str] | None:
        """Those of the kind's API group."""
        if not self._was_asked:
            self._was_asked, self._groups = True, self._client.ask("/apis", _Groups, self._deadline)
        if self._groups is None:
            return None
        return [each.version for group in self._groups.groups if group.name == kind.group for each in group.versions]
