"""Small Event and NodeClaim documents. Times are hours after START."""

from itertools import count

from tests.support.views import stamp

EVENTS = "/api/v1/namespaces/default/events"
_numbers = count()


def event(name, reason, at, message="", *, kind="Node", uid=None, source="kubelet", **fields):
    """`name` and `uid` are those of the object that it is about. Other keywords replace keys of the Event."""
    number = next(_numbers)
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": f"{name}.{number:x}", "namespace": "default", "uid": f"event-{number}"},
        "involvedObject": {"kind": kind, "name": name, **({"uid": uid} if uid else {})},
        "type": "Normal",
        "reason": reason,
        "message": message,
        "source": {"component": source},
        "firstTimestamp": stamp(at),
        "lastTimestamp": stamp(at),
        "count": 1,
        **fields,
    }


def claim(name, node, *, created=0, deleted=None, expire_after="Never", labels=None, **conditions):
    """Each other keyword is a condition that is true, with its reason."""
    deletion = {} if deleted is None else {"deletionTimestamp": stamp(deleted)}
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodeClaim",
        "metadata": {
            "name": name,
            "uid": f"uid-{name}",
            "creationTimestamp": stamp(created),
            "labels": labels or {},
            **deletion,
        },
        "spec": {"expireAfter": expire_after},
        "status": {
            "nodeName": node,
            "conditions": [{"type": kind, "status": "True", "reason": why} for kind, why in conditions.items()],
        },
    }
