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
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: ["node.k8s.io"]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: ["google.kubeform.com"]
    resources: [containernodepools]
    verbs: [list, watch]
  - apiGroups: ["container.google.kubeform.com"]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: ["karpenter.sh"]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: ["karpenter.sh"]
    resources: [nodeclaims]
    verbs: [list, watch]
  - apiGroups: ["karpenter.k8s.aws"]
    resources: [ec2nodeclasses]
    verbs: [list, watch]
  - apiGroups: ["karpenter.azure.com"]
    resources: [aksnodeclasses]
    verbs: [list, watch]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [machines]
    verbs: [list, watch]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [machinedeployments]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  - apiGroups: ["resource.k8s.io"]
    resources: [resourceslices]
    verbs: [list, watch]
  - apiGroups: ["resource.k8s.io"]
    resources: [resourceclaims]
    verbs: [list, watch]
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
