{{- if .Values.pipelines.install }}
{{- range $namespace := include "handicate.namespaces" . | fromJsonArray }}
{{- range regexSplit "(?m)^---$" ($.Files.Get "files/pipelines.yaml") -1 }}
{{- with fromYaml . }}
{{- $_ := set .metadata "namespace" $namespace }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
