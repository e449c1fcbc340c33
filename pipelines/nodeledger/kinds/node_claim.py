"""Karpenter's NodeClaim, which says when a node expires and why it is being removed."""

import re

from nodeledger.flatten.fields import declared_rows, dig
from nodeledger.flatten.values import elements, text
from nodeledger.kind import Derive, Json, Kind, Rows

_LABELS = {
    "pool": "karpenter.sh/nodepool",
    "instance_type": "node.kubernetes.io/instance-type",
    "capacity_type": "karpenter.sh/capacity-type",
    "zone": "topology.kubernetes.io/zone",
}
_DURATION = re.compile(r"(?:(\d{1,7})h)?(?:(\d{1,8})m)?(?:(\d{1,10})s)?")
"""As Go writes one, such as 720h0m0s."""


def _rows(document: Json, derive: Derive) -> Rows:
    reasons = (
        text(condition.get("reason"))
        for condition in elements(dig(document, "status", "conditions"), dict)
        if (condition.get("type"), condition.get("status")) == ("DisruptionReason", "True")
    )
    computed: Json = {column: text(dig(document, "metadata", "labels", key)) for column, key in _LABELS.items()}
    computed["disruption_reason"] = next(reasons, None)
    [row] = declared_rows(KIND, document)["node_claims"]
    if row.get("created_at") and row.get("expire_after") and (parts := _DURATION.fullmatch(row["expire_after"])):
        hours, minutes, seconds = map(int, parts.groups("0"))
        computed["expires_at"] = row["created_at"] + (hours * 3600 + minutes * 60 + seconds) * 1_000_000
    return {"node_claims": [row | computed]}


KIND = Kind(
    name="NodeClaim",
    group="karpenter.sh",
    versions=("v1", "v1beta1"),
    plural="nodeclaims",
    is_denial_expected=True,
    volatile=("status.lastPodEventTime",),  # It moves whenever a pod comes or goes.
    has_nested_keys=True,  # Karpenter repeats a pool's labels in each claim's requirements.
    label_columns=tuple(_LABELS.items()),
    table="node_claims",
    rows=_rows,
    short_names=("claims",),
    is_in_diff=False,  # Each comes and goes with a node, which `diff` would then count twice.
    has_common_name=True,
)
