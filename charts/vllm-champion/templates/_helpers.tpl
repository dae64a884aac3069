{{- define "vllm-champion.selector" -}}
app.kubernetes.io/name: vllm-champion
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "vllm-champion.metadata" -}}
name: {{ printf "%s-champion" .Release.Name | replace "." "-" }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "vllm-champion.selector" . | nindent 2 }}
  app.kubernetes.io/part-of: handicate
{{- end }}

{{/* An environment variable from a Secret, if one is named. It takes the variable's name and the setting. */}}
{{- define "vllm-champion.secret" -}}
{{- $secret := last . }}
{{- if $secret.existingSecret }}
- name: {{ first . }}
  valueFrom:
    secretKeyRef: {name: {{ quote $secret.existingSecret }}, key: {{ quote $secret.key }}}
{{- end }}
{{- end }}

{{- define "vllm-champion.container" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- /* Requests keep arriving until every node has dropped the endpoint. */}}
lifecycle:
  preStop:
    sleep: {seconds: 10}
{{- end }}
