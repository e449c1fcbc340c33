{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "nodeledger.serviceAccount" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "nodeledger.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- end }}
{{- if and .Values.rbac.create (include "nodeledger.collectsHere" .) }}
{{- /* These two are in no namespace, and another namespace may have a release of the same name. */}}
{{- $name := printf "%s:%s" .Release.Namespace (include "nodeledger.name" .) }}
{{- $declared := .Files.Get "kinds.yaml" | fromYaml }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "nodeledger.labels" . | nindent 4 }}
rules:
  {{- range include "nodeledger.kinds" . | fromJsonArray }}
  - apiGroups: [{{ quote (get $declared .).group }}]
    resources: [{{ (get $declared .).resource }}]
    verbs: [list, watch]
  {{- end }}
  {{- range include "nodeledger.customKinds" . | fromJsonArray }}
  - apiGroups: [{{ quote .group }}]
    resources: [{{ quote .plural }}]
    verbs: [list, watch]
  {{- end }}
  # Its uid tells a rebuilt cluster from the old one.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "nodeledger.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "nodeledger.serviceAccount" . }}
    namespace: {{ quote .Release.Namespace }}
{{- end }}
