"""The rights that collecting some kinds takes."""

from collections.abc import Iterable

from nodeledger.kind import Kind

_MANIFEST = """\
# The output of "nodeledger schema rbac".
apiVersion: v1
kind: Namespace
metadata:
  name: nodeledger
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodeledger
  namespace: nodeledger
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodeledger
# "watch" shows nothing that "list" does not. Only "nodeledger watch" uses it.
rules:
{rules}\
  # Its uid tells a rebuilt cluster from the old one.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodeledger
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nodeledger
subjects:
  - kind: ServiceAccount
    name: nodeledger
    namespace: nodeledger
"""
_RULE = """\
  - apiGroups: ["{kind.group}"]
    resources: [{kind.plural}]
    verbs: [list, watch]
"""


def manifest(kinds: Iterable[Kind]) -> str:
    """A ServiceAccount with its namespace and its ClusterRole."""
    return _MANIFEST.format(rules="".join(_RULE.format(kind=kind) for kind in kinds))
