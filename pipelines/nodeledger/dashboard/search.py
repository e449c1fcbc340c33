"""Choosing nodes by a request's parameters, as conditions on the rows of `nodes_history`."""

import ipaddress
from collections.abc import Iterator
from datetime import datetime

from nodeledger.analytics.stories import without_port
from nodeledger.analytics.vocabulary import NODE_COLUMNS
from nodeledger.dashboard.queries import Fragment, constant, not_collected, report, sql
from nodeledger.dashboard.scope import Scope

COMPONENTS = {
    "kubelet": "kubelet_version",
    "kernel": "kernel_version",
    "runtime": "container_runtime_version",
    "os": "os_image",
    "node_image": "node_image",
}
STATES = {"ready": "ready", "not_ready": "not ready", "cordoned": "unschedulable"}
_CHOICES = {
    "state": STATES,
    "virtual": {"yes": "is_virtual", "no": "not is_virtual"},
    "gpu": {"yes": "gpu_count is distinct from 0", "no": "gpu_count = 0"},
}
EXACT = {
    "name": "node_name",
    **{column: column for column in ("pool", "provider", "region", "zone", "instance_type", "capacity_type")},
    **{column: column for column in ("architecture", "gpu_model")},
    "minor": NODE_COLUMNS["kubelet_minor"],
    **COMPONENTS,
}
_OF_AN_IMAGE = ("image", "repository", "version")
PARAMETERS = ("find", *_CHOICES, *EXACT, "label", "software", "has", *_OF_AN_IMAGE)


def found(scope: Scope) -> Fragment:
    """The condition of `find`."""
    if not (text := without_port(scope.text("find"))):
        return Fragment("true")
    return Fragment(f"(cluster, node_uid) in {constant(sql(scope, 'found', search=text, addresses=_spellings(text)))}")


def of_events(scope: Scope) -> Fragment:
    """For the nodes that only Events show. Nothing but their names is known, so only a search by name finds them."""
    asked = {name for name in PARAMETERS if scope.text(name)}
    if asked == {"name"}:
        return Fragment(f"node_name in {constant(scope.texts('name'))}")
    if asked == {"find"} and not _spellings(text := without_port(scope.text("find"))):
        return Fragment(f"contains(lower(concat_ws(' ', node_name, node_uid)), lower({constant(text)}))")
    return Fragment("false")


def conditions(scope: Scope, start: datetime, stop: datetime) -> Fragment:
    """For the nodes from `start` to `stop`. What pruning left of an earlier time would pass for a small fleet."""
    for table in ("nodes", "images") if any(map(scope.text, _OF_AN_IMAGE)) else ("nodes",):
        scope.refuse_if_pruned(table, stop)
    return Fragment("\n        and ".join([found(scope), *_conditions(scope, start, stop)]))


def warnings(scope: Scope) -> list[str]:
    """A search by image cannot find the nodes that list none, or only some."""
    return not_collected(scope, report(scope, "images")) if any(map(scope.text, _OF_AN_IMAGE)) else []


def _conditions(scope: Scope, start: datetime, stop: datetime) -> Iterator[str]:
    for name, meanings in _CHOICES.items():
        if chosen := scope.choice(name, meanings):
            yield meanings[chosen]
    for name, column in EXACT.items():
        if values := scope.texts(name):
            yield f"coalesce(nullif(trim({column}), ''), 'unknown') in {constant(values)}"
    wanted: dict[str, list[str]] = {}
    for key, equals, value in (map(str.strip, label.partition("=")) for label in scope.texts("label")):
        if equals:
            wanted.setdefault(key, []).append(value)
        else:
            yield f"labels[{constant(key)}] is not null"
    for key, values in wanted.items():
        yield f"coalesce(labels[{constant(key)}], 'unknown') in {constant(values)}"
    component = COMPONENTS[scope.choice("software", COMPONENTS, "kernel")]
    if text := scope.text("has"):
        yield f"contains(lower(coalesce(nullif({component}, ''), 'unknown')), lower({constant(text)}))"
    image = {"search": scope.text("image"), "repository": scope.text("repository"), "version": scope.text("version")}
    if any(image.values()):
        yield f"(cluster, node_uid) in {constant(sql(scope, 'holders', start=start, stop=stop, **image))}"


def _spellings(text: str) -> list[str]:
    """The ways to write an IP address. Other text has none."""
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return []
    return sorted({text.lower(), address.compressed, address.exploded})
