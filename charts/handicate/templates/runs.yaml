{{- range $name, $spec := .Values.runs }}
---
apiVersion: handicate.io/v1alpha1
kind: RefinementRun
metadata:
  name: {{ quote $name }}
  namespace: {{ include "handicate.namespaces" $ | fromJsonArray | first | quote }}
  labels: {{- include "handicate.labels" $ | nindent 4 }}
  annotations:
    # Argo CD then applies a run after the operator, and deletes it before.
    argocd.argoproj.io/sync-wave: "1"
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
