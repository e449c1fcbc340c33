# A ServiceAccount that can list the kinds that nodeledger records. docs/clusters.md says what that lets it read.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: nodeledger
resources:
  - rbac.yaml
patches:
  - path: namespace.yaml
