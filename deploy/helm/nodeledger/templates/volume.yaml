{{- $volume := .Values.warehouse.volume }}
{{- if not (or .Values.warehouse.url $volume.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "nodeledger.metadata" (list . "") | nindent 2 }}
  annotations:
    # The history cannot be collected again, so it outlasts the release.
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ $volume.accessMode }}]
  {{- with $volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ quote $volume.size }}
{{- end }}
