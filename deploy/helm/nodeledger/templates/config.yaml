apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "nodeledger.metadata" (list . "") | nindent 2 }}
data:
  nodeledger.toml: |
    {{- include "nodeledger.config" . | nindent 4 }}
  {{- range $path, $text := .Values.sqlFiles }}
  {{ replace "/" "." $path | quote }}: {{ toJson $text }}
  {{- end }}
