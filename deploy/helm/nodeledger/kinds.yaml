# The kinds that nodeledger declares. A test holds this to them.
Node: {group: "", resource: nodes, default: true}
RuntimeClass: {group: "node.k8s.io", resource: runtimeclasses, default: true}
ContainerNodePool: {group: "google.kubeform.com", resource: containernodepools, default: true}
KubeformNodePool: {group: "container.google.kubeform.com", resource: nodepools, default: true}
NodePool: {group: "karpenter.sh", resource: nodepools, default: true}
NodeClaim: {group: "karpenter.sh", resource: nodeclaims, default: true}
EC2NodeClass: {group: "karpenter.k8s.aws", resource: ec2nodeclasses, default: true}
AKSNodeClass: {group: "karpenter.azure.com", resource: aksnodeclasses, default: true}
Machine: {group: "cluster.x-k8s.io", resource: machines, default: true}
MachineDeployment: {group: "cluster.x-k8s.io", resource: machinedeployments, default: true}
Event: {group: "", resource: events, default: true}
ResourceSlice: {group: "resource.k8s.io", resource: resourceslices, default: true}
ResourceClaim: {group: "resource.k8s.io", resource: resourceclaims, default: true}
Namespace: {group: "", resource: namespaces, default: false, comesWith: Pod}
Pod: {group: "", resource: pods, default: false}
