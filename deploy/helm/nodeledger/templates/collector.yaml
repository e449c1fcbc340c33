{{- $mode := .Values.mode }}
{{- if and (or (not .Values.load) (eq $mode "load")) (not .Values.warehouse.url) }}
  {{- fail "Collectors and their loader share a bucket, so load=false and mode=load need warehouse.url." }}
{{- end }}
{{- if and (not .Values.load) (eq $mode "load") }}{{ fail "mode=load cannot go with load=false." }}{{ end }}
{{- if not (or .Values.cluster.enabled .Values.kubeconfigSecret (eq $mode "load")) }}
  {{- fail "There is no cluster to collect. Set cluster.enabled or kubeconfigSecret." }}
{{- end }}
{{- $args := get (dict "cronjob" (list "snapshot" "--allow-partial") "watch" (list "watch") "load" (list "load")) $mode }}
{{- if not .Values.load }}{{ $args = append $args "--no-load" }}{{ end }}
{{- $pod := dict "root" . "component" (ternary "loader" "collector" (eq $mode "load")) }}
{{- $_ := set $pod "container" (dict "args" $args "resources" .Values.resources) }}
apiVersion: {{ ternary "apps/v1" "batch/v1" (eq $mode "watch") }}
kind: {{ ternary "Deployment" "CronJob" (eq $mode "watch") }}
metadata:
  {{- include "nodeledger.metadata" (list . "") | nindent 2 }}
spec:
  {{- if eq $mode "watch" }}
  {{- include "nodeledger.deployment" $pod | nindent 2 }}
  {{- else }}
  {{- /* A stuck snapshot must not cost the next. A backlog loads in one commit, so a loader must not be cut short. */}}
  {{- $deadline := ternary 21600 840 (eq $mode "load") }}
  {{- include "nodeledger.cronJob" (set (set $pod "schedule" .Values.schedule) "deadline" $deadline) | nindent 2 }}
  {{- end }}
