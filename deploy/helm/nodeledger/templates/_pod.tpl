{{/* A pod's template. Takes a dict of root, component, and container, which has the container's own fields. */}}
{{- define "nodeledger.pod" -}}
{{- $root := .root -}}
{{- $values := $root.Values -}}
{{- $name := include "nodeledger.name" $root -}}
{{- $isCollector := eq .component "collector" -}}
{{- $kubeconfig := and $isCollector $values.kubeconfigSecret -}}
{{- $volume := $values.warehouse.volume -}}
metadata:
  labels:
    {{- include "nodeledger.labels" $root | nindent 4 }}
    app.kubernetes.io/component: {{ .component }}
    {{- with $values.podLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    # A process reads the config once, so a new one must start a new pod.
    checksum/config: {{ include "nodeledger.config" $root | sha256sum | quote }}
    {{- with $values.podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  serviceAccountName: {{ include "nodeledger.serviceAccount" $root }}
  automountServiceAccountToken: {{ and $isCollector $values.cluster.enabled }}
  restartPolicy: {{ .restartPolicy | default "Always" }}
  enableServiceLinks: false
  # The time that a watch has to write what is pending.
  terminationGracePeriodSeconds: 120
  imagePullSecrets: {{ toJson $values.imagePullSecrets }}
  nodeSelector: {{ toJson $values.nodeSelector }}
  tolerations: {{ toJson $values.tolerations }}
  {{- if and (not $values.warehouse.url) (eq $volume.accessMode "ReadWriteOnce") }}
  affinity:
    podAffinity:
      # The first pod matches itself, so it may go anywhere.
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels:
              {{- include "nodeledger.selector" $root | nindent 14 }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: nodeledger
      image: "{{ $values.image.repository }}:{{ $values.image.tag | default $root.Chart.AppVersion }}"
      imagePullPolicy: {{ $values.image.pullPolicy }}
      {{- toYaml .container | nindent 6 }}
      env:
        - {name: NODELEDGER_WAREHOUSE, value: {{ $values.warehouse.url | default "/var/lib/nodeledger/warehouse" | quote }}}
        - {name: NODELEDGER_CONFIG, value: /etc/nodeledger/nodeledger.toml}
        - {name: NODELEDGER_LOG_FORMAT, value: json}
        - {name: XDG_CACHE_HOME, value: /tmp/cache}
        {{- if $kubeconfig }}
        - {name: KUBECONFIG, value: /etc/kubeconfig/config}
        {{- end }}
        {{- range $key, $value := $values.env }}
        - {name: {{ quote $key }}, value: {{ quote $value }}}
        {{- end }}
      {{- with compact (list $values.envSecret .secret) }}
      envFrom:
        {{- range . }}
        - secretRef: {name: {{ quote . }}}
        {{- end }}
      {{- end }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: config, mountPath: /etc/nodeledger, readOnly: true}
        - {name: scratch, mountPath: /tmp}
        {{- if not $values.warehouse.url }}
        - {name: warehouse, mountPath: /var/lib/nodeledger, readOnly: {{ eq .component "dashboard" }}}
        {{- end }}
        {{- if $kubeconfig }}
        - {name: kubeconfig, mountPath: /etc/kubeconfig, readOnly: true}
        {{- end }}
  volumes:
    - name: config
      configMap:
        name: {{ $name }}
        {{- with $values.sqlFiles }}
        items:
          - {key: nodeledger.toml, path: nodeledger.toml}
          {{- range $path, $_ := . }}
          - {key: {{ replace "/" "." $path | quote }}, path: {{ print "sql/" $path | quote }}}
          {{- end }}
        {{- end }}
    - {name: scratch, emptyDir: {}}
    {{- if not $values.warehouse.url }}
    - {name: warehouse, persistentVolumeClaim: {claimName: {{ $volume.existingClaim | default $name | quote }}}}
    {{- end }}
    {{- if $kubeconfig }}
    - {name: kubeconfig, secret: {secretName: {{ quote $kubeconfig }}}}
    {{- end }}
{{- end -}}

{{/* A CronJob's spec. Takes what a pod does, with schedule and deadline. */}}
{{- define "nodeledger.cronJob" -}}
schedule: {{ quote .schedule }}
concurrencyPolicy: Forbid
startingDeadlineSeconds: 600
jobTemplate:
  spec:
    backoffLimit: 1
    activeDeadlineSeconds: {{ .deadline }}
    template:
      {{- include "nodeledger.pod" (set . "restartPolicy" "Never") | nindent 6 }}
{{- end -}}

{{/* A Deployment's spec. Takes what a pod does. */}}
{{- define "nodeledger.deployment" -}}
replicas: 1
selector:
  matchLabels:
    {{- include "nodeledger.selector" .root | nindent 4 }}
    app.kubernetes.io/component: {{ .component }}
template:
  {{- include "nodeledger.pod" . | nindent 2 }}
{{- end -}}
