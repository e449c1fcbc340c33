"""Cluster API's Machine and MachineDeployment. Both API versions are stored in the shape of v1beta2."""

from nodeledger.flatten.fields import declared_rows, dig, leftover, read_time, take
from nodeledger.flatten.values import count, elements, text
from nodeledger.kind import Derive, Json, Kind, Rows

_POOL = "cluster.x-k8s.io/deployment-name"
_BOUND = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-{}-size"
_REMEDIATIONS = ("OwnerRemediated", "ExternallyRemediated", "ExternalRemediationRequestAvailable")
_COMMON = (
    *("metadata.creationTimestamp", "metadata.deletionTimestamp", "metadata.labels", "spec.clusterName"),
    # A condition's message names each pod that is left to drain, and would make a version each time.
    *(
        f"{place}.conditions.{field}"
        for place in ("status", "status.v1beta2")
        for field in ("type", "status", "reason", "lastTransitionTime")
    ),
)


def _as_v1beta2(document: Json) -> Json:
    """v1beta1 has the newer conditions in a block of their own, if its release has them at all."""
    if isinstance(status := document.get("status"), dict) and (newer := dig(status.pop("v1beta2", None), "conditions")):
        lacking = {"HealthCheckSucceeded", *_REMEDIATIONS} - {text(each.get("type")) for each in elements(newer, dict)}
        status["conditions"] = elements(newer, dict) + [
            c for name, c in _conditions(document).items() if name in lacking
        ]
    return document | {"apiVersion": MACHINE.api_version(MACHINE.versions[0])}


def _conditions(document: Json) -> dict[str | None, Json]:
    return {text(each.get("type")): each for each in elements(dig(document, "status", "conditions"), dict)}


def _is_true(condition: Json) -> bool | None:
    return {"True": True, "False": False}.get(str(condition.get("status")))


def _machine_rows(document: Json, derive: Derive) -> Rows:
    conditions = _conditions(document)
    health, revision = (conditions.get(name, {}) for name in ("HealthCheckSucceeded", "UpToDate"))
    # An owner says that it cannot repair a Machine which a rollout is about to replace.
    asked = [conditions[name] for name in _REMEDIATIONS if name in conditions]
    is_asked = any("CannotBeRemediated" not in str(each.get("reason")) for each in asked)
    computed = {
        "pool": text(dig(document, "metadata", "labels", _POOL)),
        "is_healthy": _is_true(health),
        "health_reason": text(health.get("reason")) if _is_true(health) is False else None,
        "is_being_remediated": _is_true(health) is False and is_asked,
        "is_up_to_date": _is_true(revision),
        "outdated_at": read_time(revision.get("lastTransitionTime"))[0] if _is_true(revision) is False else None,
    }
    [row] = declared_rows(MACHINE, document)["machines"]
    return {"machines": [row | computed]}


def _select_deployment(document: Json) -> Json:
    """Its other conditions count its Machines, and change at every scaling."""
    document = _as_v1beta2(document)
    rollout = _conditions(document).get("RollingOut")
    return document | {"status": {"conditions": [rollout] if rollout else []}}


def _deployment_rows(document: Json, derive: Derive) -> Rows:
    low, high = (count(dig(document, "metadata", "annotations", _BOUND.format(end))) for end in ("min", "max"))
    row = take("node_pools", document)
    row |= {
        "kind": DEPLOYMENT.name,
        "pool": row.get("name"),
        "target_cluster": text(dig(document, "spec", "clusterName")),
        "node_count": count(dig(document, "spec", "replicas")),
        "min_nodes": low,
        "max_nodes": high,
        "version": text(dig(document, "spec", "template", "spec", "version")),
        "extra": leftover(document),
    }
    return {"node_pools": [row]}


MACHINE: Kind = Kind(
    name="Machine",
    group="cluster.x-k8s.io",
    versions=("v1beta2", "v1beta1"),
    plural="machines",
    is_namespaced=True,
    is_denial_expected=True,
    explains_other_clusters=True,
    select=_as_v1beta2,
    allow=(
        *_COMMON,
        *(f"metadata.ownerReferences.{field}" for field in ("kind", "name")),
        *("spec.providerID", "spec.version", "spec.failureDomain", "status.phase", "status.nodeRef.name"),
    ),
    label_columns=(("pool", _POOL),),
    table="machines",
    rows=_machine_rows,
    is_in_diff=False,  # Each comes and goes with a node, which `diff` would then count twice.
    has_common_name=True,
)

DEPLOYMENT: Kind = Kind(
    name="MachineDeployment",
    group=MACHINE.group,
    versions=MACHINE.versions,
    plural="machinedeployments",
    is_namespaced=True,
    is_denial_expected=True,
    explains_other_clusters=True,
    select=_select_deployment,
    allow=(
        *_COMMON,
        *(f"metadata.annotations[{_BOUND.format(end)}]" for end in ("min", "max")),
        *("spec.replicas", "spec.paused", "spec.template.metadata.labels"),
        *(f"spec.template.spec.{field}" for field in ("version", "failureDomain")),
        *(f"spec.template.spec.infrastructureRef.{field}" for field in ("kind", "name")),
    ),
    has_nested_keys=True,
    table="node_pools",
    rows=_deployment_rows,
    short_names=("md",),
    has_common_name=True,
)
