{{- /* A pod of its own, so that a slow database or a long first run costs no snapshot. */}}
{{- if and .Values.load (regexMatch `(?m)^\s*(\[\s*sync\s*\]|sync\s*[=.])` .Values.config) }}
{{- $container := dict "args" (list "sync" "--follow") "resources" .Values.sync.resources }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "nodeledger.metadata" (list . "-sync") | nindent 2 }}
spec:
  {{- include "nodeledger.deployment" (dict "root" . "component" "sync" "container" $container "secret" .Values.sync.secret) | nindent 2 }}
{{- end }}
