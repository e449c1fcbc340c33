"""Event: those that concern a node. Both APIs show the same objects, and each is stored in the shape of core v1."""

import re

from nodeledger.flatten.fields import declared_rows, dig, read_time
from nodeledger.flatten.values import count, text
from nodeledger.kind import Derive, Json, Kind, Rows

_CORE_NAMES = {
    "regarding": "involvedObject",
    "note": "message",
    "reportingController": "reportingComponent",
    "deprecatedSource": "source",
    "deprecatedCount": "count",
    "deprecatedFirstTimestamp": "firstTimestamp",
    "deprecatedLastTimestamp": "lastTimestamp",
}
_REFERENCE = ("apiVersion", "kind", "namespace", "name", "uid")
_GROUPS = {"Node": "", "NodeClaim": "karpenter.sh"}
"""Other groups have kinds of these names, such as Longhorn's Node."""
_SCALED_DOWN = re.compile(r'Scale-down: (?:removing )?(?:empty )?node:? "?([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?)')
"""It need not start the message: in a large scale-down, the recorder prefixes "(combined from similar events): "."""
_FIRST = ("firstTimestamp", "eventTime", "metadata.creationTimestamp", "lastTimestamp")
_LAST = ("series.lastObservedTime", "lastTimestamp", "eventTime", "firstTimestamp", "metadata.creationTimestamp")


def _as_core(document: Json) -> Json:
    return {_CORE_NAMES.get(key, key): value for key, value in document.items() if value is not None}


def _select(document: Json) -> Json | None:
    event = _as_core(document)
    kind, version = (text(dig(event, "involvedObject", key)) for key in ("kind", "apiVersion"))
    if kind in _GROUPS:
        is_wanted = not version or version.rpartition("/")[0] == _GROUPS[kind]
    else:
        is_wanted = _node_name(event) is not None
    return event | {"apiVersion": "v1"} if is_wanted else None


def _node_name(event: Json) -> str | None:
    """The autoscaler reports on its status ConfigMap, and only the message names the node."""
    kind = dig(event, "involvedObject", "kind")
    if kind == "Node":
        return text(dig(event, "involvedObject", "name"))
    named = _SCALED_DOWN.search(text(event.get("message")) or "") if kind == "ConfigMap" else None
    return named[1] if named else None


def _time(event: Json, paths: tuple[str, ...]) -> int | None:
    """The first of these that is set. Go writes an unset time as the year 1."""
    times = (read_time(dig(event, *path.split(".")))[0] for path in paths)
    return next((time for time in times if time is not None and time > 0), None)


def last_at(event: Json) -> int | None:
    """When a selected Event last happened, in microseconds since 1970."""
    return _time(event, _LAST)


def _rows(event: Json, derive: Derive) -> Rows:
    computed = {
        "node_name": _node_name(event),
        "source": text(dig(event, "source", "component")) or text(event.get("reportingComponent")),
        "first_at": _time(event, _FIRST),
        "last_at": last_at(event),
        "count": count(dig(event, "series", "count")) or count(event.get("count")) or 1,
    }
    [row] = declared_rows(KIND, event)["kube_events"]
    return {"kube_events": [row | computed]}


KIND = Kind(
    name="Event",
    group="",
    versions=("v1",),
    plural="events",
    is_namespaced=True,
    is_denial_expected=True,
    # A field selector has no OR.
    selectors=tuple(f"involvedObject.kind={kind}" for kind in (*_GROUPS, "ConfigMap")),
    select=_select,
    # An exporter adds the object's labels and annotations, which the ignore and redact lists would not reach.
    allow=(
        *(f"{one}.{key}" for one in ("involvedObject", "regarding") for key in _REFERENCE),
        *(name for name in _CORE_NAMES if name != "regarding"),
        *("type", "reason", "message", "action", "source", "reportingComponent", "reportingInstance"),
        *("metadata.creationTimestamp", "firstTimestamp", "lastTimestamp", "eventTime", "count", "series"),
    ),
    table="kube_events",
    rows=_rows,
    short_names=("ev",),
    is_in_diff=False,
    other_groups=("events.k8s.io",),
    own_time=lambda document: last_at(_as_core(document)),
    recognise=lambda document: isinstance(document.get("involvedObject") or document.get("regarding"), dict),
)
