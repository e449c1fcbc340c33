{{/* Short enough for a CronJob's name, which has at most 52 characters, with "-checks" after it. */}}
{{- define "nodeledger.name" -}}
{{- ternary .Release.Name (printf "%s-nodeledger" .Release.Name) (contains "nodeledger" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end -}}

{{- define "nodeledger.selector" -}}
app.kubernetes.io/name: nodeledger
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "nodeledger.labels" -}}
{{ include "nodeledger.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Takes the root and the end of the object's name. */}}
{{- define "nodeledger.metadata" -}}
{{- $root := first . -}}
name: {{ include "nodeledger.name" $root }}{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "nodeledger.labels" $root | nindent 2 }}
{{- end -}}

{{- define "nodeledger.serviceAccount" -}}
{{- if not (or .Values.serviceAccount.create .Values.serviceAccount.name) }}
  {{- fail "With serviceAccount.create=false, give serviceAccount.name." }}
{{- end }}
{{- .Values.serviceAccount.name | default (include "nodeledger.name" .) -}}
{{- end -}}

{{/* Not empty if this release collects the cluster that it runs in. */}}
{{- define "nodeledger.collectsHere" -}}
{{- if and .Values.cluster.enabled (ne .Values.mode "load") }}true{{ end -}}
{{- end -}}

{{/* The names of the kinds to collect, as a JSON array. The config and the ClusterRole are both made from it. */}}
{{- define "nodeledger.kinds" -}}
{{- $declared := .Files.Get "kinds.yaml" | fromYaml -}}
{{- $kinds := concat .Values.kinds .Values.extraKinds -}}
{{- range $name, $kind := $declared }}
  {{- if or (and $kind.default (not $.Values.kinds)) (has $kind.comesWith $.Values.extraKinds) }}{{ $kinds = append $kinds $name }}{{ end }}
{{- end }}
{{- range $kinds }}
  {{- if not (hasKey $declared .) }}
    {{- fail (printf "There is no kind %q. Known: %s." . (keys $declared | sortAlpha | join ", ")) }}
  {{- end }}
{{- end }}
{{- if not (has "Node" $kinds) }}{{ fail "kinds must include Node." }}{{ end }}
{{- $kinds | uniq | sortAlpha | toJson -}}
{{- end -}}

{{/* The config's custom kinds, as a JSON array. Within tpl, fromToml needs Helm 3.17 only where there are any. */}}
{{- define "nodeledger.customKinds" -}}
{{- $config := dict }}
{{- if contains "custom_kinds" .Values.config }}{{ $config = tpl "{{ .Values.config | fromToml | toJson }}" . | fromJson }}{{ end }}
{{- with $config.Error }}{{ fail (printf "config is not TOML: %s" .) }}{{ end }}
{{- range $config.custom_kinds }}
  {{- if or (has .plural (list "secrets" "configmaps")) (contains "*" (print .group .plural)) }}
    {{- fail (printf "The custom kind %s would grant the right to read Secrets or ConfigMaps." .name) }}
  {{- end }}
{{- end }}
{{- $config.custom_kinds | default list | toJson -}}
{{- end -}}

{{- define "nodeledger.config" -}}
{{- if regexMatch "(?m)^\\s*(extra_)?kinds\\s*=" .Values.config }}
  {{- fail "Choose kinds with the values kinds and extraKinds, and not in config, so that the ClusterRole follows." }}
{{- end -}}
kinds = {{ include "nodeledger.kinds" . }}
{{- if and .Values.kubeconfigSecret (not (regexMatch "(?m)^\\s*contexts\\s*=" .Values.config)) }}
contexts = ["*"]
{{- end }}
{{- if .Values.sqlFiles }}
sql_dir = "sql"
{{- end }}
{{ .Values.config }}
{{- if include "nodeledger.collectsHere" . }}
{{- if and .Values.warehouse.url (not .Values.cluster.name) }}
  {{- fail "Give cluster.name. Two clusters under one name would end each other's nodes in the bucket." }}
{{- end }}
{{- $name := .Values.cluster.name | default "local" }}
{{- if regexMatch (printf `(?m)^\s*\[\s*clusters\.["']?%s["']?\s*[].]` (regexQuoteMeta $name)) .Values.config }}
  {{- fail (printf "The chart writes [clusters.%s] itself. Take it out of config, and use cluster.tags." $name) }}
{{- end }}
[clusters.{{ $name | toJson }}]
in_cluster = true
{{- range $key, $value := .Values.cluster.tags }}
tags.{{ toJson $key }} = {{ toJson $value }}
{{- end }}
{{- end }}
{{- end -}}
