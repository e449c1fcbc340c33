# Once for a warehouse: loads what the collectors left in the inbox. It has no rights in Kubernetes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -loader
resources:
  - ../cronjob
configMapGenerator:
  - name: nodeledger-config
    behavior: replace
    files:
      - nodeledger.toml
patches:
  - target:
      kind: ClusterRole|ClusterRoleBinding
    patch: |
      $patch: delete
      kind: any
      metadata: {name: any}
  - target:
      kind: CronJob
    patch: |
      - op: replace
        path: /spec/schedule
        value: "5-59/15 * * * *"
      # A backlog loads in one commit, so a load that is cut short every time would never get through.
      - op: replace
        path: /spec/jobTemplate/spec/activeDeadlineSeconds
        value: 21600
      - op: replace
        path: /spec/jobTemplate/spec/template/spec/containers/0/args
        value: [load]
      - op: add
        path: /spec/jobTemplate/spec/template/spec/automountServiceAccountToken
        value: false
