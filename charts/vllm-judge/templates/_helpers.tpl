{{/* At most 57 characters, which leaves room for "-cache". */}}
{{- define "vllm-judge.name" -}}
{{- $name := ternary .Release.Name (printf "%s-vllm-judge" .Release.Name) (contains "vllm-judge" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 57 | trimSuffix "-" -}}
{{- end }}

{{- define "vllm-judge.selector" -}}
app.kubernetes.io/name: vllm-judge
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "vllm-judge.labels" -}}
{{ include "vllm-judge.selector" . }}
app.kubernetes.io/component: judge
app.kubernetes.io/part-of: handicate
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end }}

{{- define "vllm-judge.metadata" -}}
name: {{ include "vllm-judge.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "vllm-judge.labels" . | nindent 2 }}
{{- end }}

{{- define "vllm-judge.servedName" -}}
{{ .Values.model.servedName | default .Values.model.name }}
{{- end }}

{{- define "vllm-judge.args" -}}
{{- $model := .Values.model -}}
- {{ $model.name | quote }}
- {{ printf "--served-model-name=%s" (include "vllm-judge.servedName" .) | quote }}
- --port=8000
- --tensor-parallel-size={{ int .Values.gpu.count }}
- --max-model-len={{ int $model.maxLength }}
- --dtype={{ $model.dtype }}
- --enable-prefix-caching
{{- /* Otherwise the model's own penalties and cut-offs would change what the judge writes. */}}
- --generation-config=vllm
- --shutdown-timeout=60
- --disable-access-log-for-endpoints=/health,/metrics
{{- with $model.revision }}
- {{ printf "--revision=%s" . | quote }}
- {{ printf "--tokenizer-revision=%s" . | quote }}
{{- end }}
{{- if $model.trustRemoteCode }}
- --trust-remote-code
{{- with $model.revision }}
- {{ printf "--code-revision=%s" . | quote }}
{{- end }}
{{- end }}
{{- with .Values.gpu.memoryUtilization }}
- --gpu-memory-utilization={{ . }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{/* Mistakes that the schema cannot see, and that would otherwise show only as a pod that never gets ready. */}}
{{- define "vllm-judge.check" -}}
{{- $scaling := .Values.autoscaling -}}
{{- $cache := .Values.cache -}}
{{- if and $scaling.enabled (gt (int $scaling.minReplicas) (int $scaling.maxReplicas)) }}
  {{- fail "autoscaling.minReplicas is over autoscaling.maxReplicas. Lower it." }}
{{- end }}
{{- $most := int (ternary $scaling.maxReplicas .Values.replicas $scaling.enabled) -}}
{{- if and $cache.persistent (not $cache.existingClaim) (gt $most 1) (ne $cache.accessMode "ReadWriteMany") }}
  {{- fail "cache.accessMode: replicas on different nodes cannot share this claim. Set it to ReadWriteMany, or cache.persistent to false." }}
{{- end }}
{{- range values (.Values.resources | default dict) }}
  {{- if hasKey . $.Values.gpu.resource }}
    {{- fail "resources: the GPUs must match the tensor-parallel size. Set gpu.count instead." }}
  {{- end }}
{{- end }}
{{- $owned := dict "--api-key" "apiKey.existingSecret" "--hf-token" "hfToken.existingSecret" "--port" "service.port"
  "--tensor-parallel-size" "gpu.count" "-tp" "gpu.count" "--model" "model.name" "--served-model-name" "model.servedName" -}}
{{- range .Values.extraArgs }}
  {{- $flag := regexFind "^[^= ]+" . | replace "_" "-" }}
  {{- with get $owned $flag }}
    {{- fail (printf "extraArgs: %s belongs to the chart. Set %s instead." $flag .) }}
  {{- end }}
{{- end }}
{{- end }}
