{{- if and .Values.cache.persistent (not .Values.cache.existingClaim) -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "vllm-judge.name" . }}-cache
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "vllm-judge.labels" . | nindent 4 }}
spec:
  accessModes: [{{ .Values.cache.accessMode }}]
  {{- with .Values.cache.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.cache.size }}
{{- end }}
