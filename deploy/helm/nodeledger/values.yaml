image:
  # Build it from the Dockerfile, and push it to a registry of your own.
  repository: nodeledger
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# cronjob: a snapshot on the schedule. watch: a Deployment that follows changes. load: only load what others collected.
mode: cronjob
schedule: "*/15 * * * *"
# False leaves the snapshots in the bucket's inbox for a release with mode=load, which then runs the checks too.
load: true

cluster:
  # False collects only the clusters of kubeconfigSecret, and grants no rights here.
  enabled: true
  # This cluster's name in the warehouse. A bucket is shared, so there it must be given. On a volume it is "local".
  name: ""
  tags: {}
# A Secret whose key "config" is a kubeconfig. Each of its contexts is collected, unless the config has `contexts`.
kubeconfigSecret: ""

# The exact kinds to collect, if not the default ones, and kinds to add, such as Pod. The ClusterRole follows both.
kinds: []
extraKinds: []

# More of nodeledger.toml, as text: checks, keys to ignore, and so on. The ClusterRole follows its custom_kinds.
config: ""
# The files of sql_dir, each by its path, such as checks/hot_racks.sql.
sqlFiles: {}

warehouse:
  # An s3://, gs:// or az:// URL. With none, the warehouse is on the volume.
  url: ""
  volume:
    existingClaim: ""
    size: 10Gi
    storageClass: ""
    # With ReadWriteOnce, the release's pods keep to one node.
    accessMode: ReadWriteOnce

checks:
  enabled: true
  schedule: "10-59/15 * * * *"
  # A Secret whose keys become variables of the checks alone: NODELEDGER_NOTIFY, or those that `notify` names.
  notifySecret: ""
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 2Gi}

# With [sync] in the config, a Deployment brings the PostgreSQL copy up to date after each commit.
sync:
  # A Secret whose keys become variables of that pod alone: PGPASSWORD, or those that the url names.
  secret: ""
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 2Gi}

dashboard:
  # It has no login: whatever can reach its Service can read the warehouse.
  enabled: false
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 2Gi}

# Variables for every pod, and a Secret whose keys become more, such as a bucket's keys. Quote numbers.
env: {}
envSecret: ""

serviceAccount:
  create: true
  # By default, the release's.
  name: ""
  # For a cloud role, such as eks.amazonaws.com/role-arn.
  annotations: {}
rbac:
  create: true

# Those of the pod that collects or loads.
resources:
  requests: {cpu: 500m, memory: 1Gi}
  limits: {memory: 2Gi}
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
