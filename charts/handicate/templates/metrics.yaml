{{- $name := include "handicate.name" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "handicate.selector" . | nindent 4 }}
spec:
  selector: {{- include "handicate.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- if .Values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "handicate.labels" . | fromYaml) .Values.metrics.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "handicate.selector" . | nindent 6 }}
  endpoints:
    # A run's namespace need not be the operator's.
    - {port: http, path: /metrics, honorLabels: true}
{{- end }}
