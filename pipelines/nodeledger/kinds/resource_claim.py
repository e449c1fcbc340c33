"""ResourceClaim: which DRA devices are taken. A claim may hold secrets, so nothing else leaves the extractor."""

from nodeledger.flatten.fields import dig
from nodeledger.kind import Json, Kind


def _select(claim: Json) -> Json | None:
    """The fields that are kept are the same in every API version, so an upgrade starts no version."""
    is_allocated = dig(claim, "status", "allocation", "devices", "results")
    return claim | {"apiVersion": KIND.api_version(KIND.versions[0])} if is_allocated else None


KIND: Kind = Kind(
    name="ResourceClaim",
    group="resource.k8s.io",
    versions=("v1", "v1beta2", "v1beta1", "v1alpha3"),
    plural="resourceclaims",
    is_namespaced=True,
    is_denial_expected=True,
    is_busy=True,
    select=_select,
    allow=(
        "metadata.creationTimestamp",
        *(f"status.allocation.devices.results.{field}" for field in ("driver", "pool", "device", "adminAccess")),
    ),
    table="resource_claims",
    is_in_diff=False,  # Each comes and goes with a pod.
    has_common_name=True,
)
