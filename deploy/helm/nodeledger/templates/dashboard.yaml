{{- define "nodeledger.dashboardContainer" -}}
args: [dashboard, --host, 0.0.0.0, --port, "8501"]
ports:
  - {name: http, containerPort: 8501}
readinessProbe:
  httpGet: {path: /healthz, port: http}
resources: {{ toJson .Values.dashboard.resources }}
{{- end -}}
{{- if .Values.dashboard.enabled }}
{{- $container := include "nodeledger.dashboardContainer" . | fromYaml }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "nodeledger.metadata" (list . "-dashboard") | nindent 2 }}
spec:
  {{- include "nodeledger.deployment" (dict "root" . "component" "dashboard" "container" $container) | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "nodeledger.metadata" (list . "-dashboard") | nindent 2 }}
spec:
  selector:
    {{- include "nodeledger.selector" . | nindent 4 }}
    app.kubernetes.io/component: dashboard
  ports:
    - {name: http, port: 8501, targetPort: http}
{{- end }}
