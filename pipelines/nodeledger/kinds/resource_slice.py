"""ResourceSlice: the devices that a DRA driver offers. Every API version is stored in the shape of v1."""

from typing import Any

from nodeledger.flatten.fields import dig, leftover, take, take_list
from nodeledger.flatten.values import elements, text
from nodeledger.kind import Derive, Json, Kind, Rows


def _rows(document: Json, derive: Derive) -> Rows:
    document.pop("apiVersion", None)
    devices = take_list(document, ".spec.devices", dict)
    row = take("resource_slices", document)
    return {
        "devices": [_device(device, row) for device in devices],
        "resource_slices": [row | {"extra": leftover(document)}],
    }


def _device(device: Json, of_slice: Json) -> Json:
    if isinstance(device.get("basic"), dict):  # Before v1beta2.
        device |= device.pop("basic")
    if isinstance(capacity := device.get("capacity"), dict):  # v1alpha3 has bare quantities.
        capacity |= {name: {"value": value} for name, value in capacity.items() if isinstance(value, str)}
    driver = of_slice.get("driver")
    return take("devices", device) | {
        "node_name": of_slice.get("node_name") or text(device.get("nodeName")),
        "driver": driver,
        "device_pool": of_slice.get("device_pool"),
        "pool_generation": of_slice.get("pool_generation"),
        "attributes": _unwrapped(device.get("attributes"), driver, ("string", "int", "bool", "version")),
        "capacity": _unwrapped(capacity, driver, ("value",)),
        "is_tainted": any(t.get("effect") in ("NoSchedule", "NoExecute") for t in elements(device.get("taints"), dict)),
        "extra": leftover(device),
    }


def _unwrapped(entries: Any, driver: str | None, wrappers: tuple[str, ...]) -> dict[str, str | None] | None:
    """A name with no domain is in the driver's, so both spellings give one key."""
    if not isinstance(entries, dict):
        return None
    values = {
        name.removeprefix(f"{driver}/"): next(filter(None, (text(dig(entry, key)) for key in wrappers)), None)
        for name, entry in entries.items()
    }
    return dict(sorted(values.items())) or None


KIND = Kind(
    name="ResourceSlice",
    group="resource.k8s.io",
    versions=("v1", "v1beta2", "v1beta1", "v1alpha3"),
    plural="resourceslices",
    is_denial_expected=True,
    volatile=("metadata.generation",),
    has_nested_keys=True,
    table="resource_slices",
    rows=_rows,
    is_in_diff=False,  # A driver gives a slice a new name whenever it starts.
    recognise=lambda document: bool(dig(document, "spec", "driver") and dig(document, "spec", "pool")),
)
