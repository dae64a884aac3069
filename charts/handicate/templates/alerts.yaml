{{- /* `helm upgrade --reuse-values` leaves out values that the old chart lacked. */ -}}
{{- $alerts := .Values.metrics.alerts | default dict }}
{{- if $alerts.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "handicate.name" . }}-alerts
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "handicate.labels" . | fromYaml) ($alerts.labels | default dict) | toYaml | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
