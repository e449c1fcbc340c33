{{- if and .Values.checks.enabled .Values.load }}
{{- /* Findings and stale clusters are news about the fleet. Only an error fails the Job. */}}
{{- $script := "nodeledger check -o jsonl; status=$?; case $status in 3|4) exit 0;; *) exit $status;; esac" }}
{{- $container := dict "command" (list "sh" "-c" $script) "resources" .Values.checks.resources }}
{{- $pod := dict "root" . "component" "checks" "container" $container "secret" .Values.checks.notifySecret }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "nodeledger.metadata" (list . "-checks") | nindent 2 }}
spec:
  {{- include "nodeledger.cronJob" (set (set $pod "schedule" .Values.checks.schedule) "deadline" 840) | nindent 2 }}
{{- end }}
