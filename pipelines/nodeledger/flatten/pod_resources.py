"""What a pod requests and is limited to, by the scheduler's formula in k8s.io/component-helpers/resource."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from nodeledger.flatten.fields import dig, read_text
from nodeledger.flatten.quantities import quantity
from nodeledger.flatten.values import elements
from nodeledger.kind import Json

Amounts = dict[str, Decimal]
"""By resource, in base units. A quantity that does not parse is infinite, and so is every total that it is part of."""

STATUS_LISTS = ("containerStatuses", "initContainerStatuses")
_ZERO, _UNREADABLE = Decimal(0), Decimal("Infinity")


def requests(pod: Json) -> Amounts:
    """While a pod is resized in place, the most of what it asks for, what it was allocated and what it has."""
    statuses = {
        str(status.get("name")): status for key in STATUS_LISTS for status in elements(dig(pod, "status", key), dict)
    }

    def total_in_status(*path: str) -> Amounts:
        return _total(pod, lambda one: _asked(one) | _amounts(dig(statuses.get(str(one.get("name"))), *path)))

    totals = [total_in_status("resources", "requests"), total_in_status("allocatedResources")] if statuses else []
    if not (statuses and is_resize_infeasible(pod)):
        totals.append(_total(pod, _asked))
    return _sum(_most(*totals) | _of_whole_pod(pod, "requests"), _amounts(dig(pod, "spec", "overhead")))


def limits(pod: Json) -> Amounts:
    """Only of the resources that are limited for the whole pod, or for every container that keeps running."""
    sidecars = filter(_is_sidecar, containers(pod, "initContainers"))
    each = [_limited(container) for container in (*containers(pod), *sidecars)]
    total = {name: amount for name, amount in _total(pod, _limited).items() if all(one.get(name) for one in each)}
    overhead = _amounts(dig(pod, "spec", "overhead"))
    return {name: amount + overhead.get(name, _ZERO) for name, amount in (total | _of_whole_pod(pod, "limits")).items()}


def containers(pod: Json, key: str = "containers") -> list[Json]:
    return elements(dig(pod, "spec", key), dict)


def is_resize_infeasible(pod: Json) -> bool:
    """Before 1.33, `status.resize` said so."""
    return dig(pod, "status", "resize") == "Infeasible" or any(
        (condition.get("type"), condition.get("reason")) == ("PodResizePending", "Infeasible")
        for condition in elements(dig(pod, "status", "conditions"), dict)
    )


def _total(pod: Json, of: Callable[[Json], Amounts]) -> Amounts:
    """An init container runs beside the sidecars that are listed before it, and the containers beside them all."""
    sidecars: Amounts = {}
    stages = []
    for container in containers(pod, "initContainers"):
        if _is_sidecar(container):
            sidecars = _sum(sidecars, of(container))
        else:
            stages.append(_sum(sidecars, of(container)))
    return _most(_sum(sidecars, *map(of, containers(pod))), *stages)


def _is_sidecar(container: Json) -> bool:
    return container.get("restartPolicy") == "Always"


def _asked(container: Json) -> Amounts:
    """The API server makes a limit the request, where there is none."""
    return _limited(container) | _amounts(dig(container, "resources", "requests"))


def _limited(container: Json) -> Amounts:
    return _amounts(dig(container, "resources", "limits"))


def _of_whole_pod(pod: Json, key: str) -> Amounts:
    given = _amounts(dig(pod, "spec", "resources", key))
    return {name: given[name] for name in given if name in ("cpu", "memory") or name.startswith("hugepages-")}


def _amounts(value: Any) -> Amounts:
    if type(value) is not dict:
        return {}
    return {name: _UNREADABLE if (n := quantity(read_text(text)[0])) is None else n for name, text in value.items()}


def _sum(first: Amounts, *others: Amounts) -> Amounts:
    for other in others:
        first = first | {name: first.get(name, _ZERO) + amount for name, amount in other.items()}
    return first


def _most(first: Amounts, *others: Amounts) -> Amounts:
    for other in others:
        first = first | {name: max(first.get(name, _ZERO), amount) for name, amount in other.items()}
    return first
