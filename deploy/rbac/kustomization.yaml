# A ServiceAccount that can read what nodeledger records, and nothing else.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: nodeledger
resources:
  - namespace.yaml
  - rbac.yaml
