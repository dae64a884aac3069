{{- define "handicate.name" -}}
{{- $prefix := contains "handicate" .Release.Name | ternary .Release.Name (printf "%s-handicate" .Release.Name) -}}
{{- $prefix | trunc 54 | trimSuffix "-" -}}
{{- end -}}

{{- define "handicate.selector" -}}
app.kubernetes.io/name: handicate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: operator
{{- end -}}

{{- define "handicate.labels" -}}
app.kubernetes.io/name: handicate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}

{{- define "handicate.namespaces" -}}
{{- .Values.namespaces | default (list .Release.Namespace) | toJson -}}
{{- end -}}

{{- define "handicate.stepsAccount" -}}
{{- .Values.steps.serviceAccount | default (.Values.kubeflow.multiUser | ternary "default-editor" "pipeline-runner") -}}
{{- end -}}

{{- define "handicate.kubeflowUrl" -}}
{{- $namespace := .Values.kubeflow.multiUser | ternary "kubeflow" .Release.Namespace -}}
{{- .Values.kubeflow.url | default (printf "http://ml-pipeline.%s.svc:8888" $namespace) -}}
{{- end -}}
