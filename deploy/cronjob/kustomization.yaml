# Snapshots the cluster that it runs in, and loads the result into a warehouse on S3.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: nodeledger
resources:
  - ../rbac
  - cronjob.yaml
configMapGenerator:
  - name: nodeledger-config
    files:
      - nodeledger.toml
  # Every key becomes a variable. The warehouse is left for an overlay to set.
  - name: nodeledger-env
    literals:
      - NODELEDGER_WAREHOUSE=s3://
      - NODELEDGER_CONFIG=/etc/nodeledger/nodeledger.toml
      - NODELEDGER_LOG_FORMAT=json
