# For each private cluster: leaves its snapshots in the inbox, for ../loader.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../cronjob
patches:
  - target:
      kind: CronJob
    patch: |
      - op: add
        path: /spec/jobTemplate/spec/template/spec/containers/0/args/-
        value: --no-load
      - op: replace
        path: /spec/jobTemplate/spec/template/spec/containers/0/resources
        value: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 512Mi}}
