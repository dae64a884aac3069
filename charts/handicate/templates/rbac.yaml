{{- $name := include "handicate.name" . }}
{{- $namespaces := include "handicate.namespaces" . | fromJsonArray }}
{{- if and (gt (len $namespaces) 1) (not .Values.kubeflow.multiUser) }}
{{- fail "namespaces: single-user Kubeflow starts every pod in its own namespace, so name only that one, or set kubeflow.multiUser" }}
{{- end }}
{{- $steps := include "handicate.stepsAccount" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "handicate.labels" . | nindent 4 }}
{{- range $namespace := $namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-operator
  namespace: {{ $namespace | quote }}
  labels: {{- include "handicate.labels" $ | nindent 4 }}
rules:
  - apiGroups: [handicate.io]
    resources: [refinementruns]
    verbs: [get, list, watch, patch]
  - apiGroups: [handicate.io]
    resources: [refinementruns/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  # For each run's summary. Kubernetes lets nobody grant a right that they lack.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [create]
  {{- if $.Values.kubeflow.multiUser }}
  - apiGroups: [pipelines.kubeflow.org]
    resources: [experiments]
    verbs: [list, create]
  - apiGroups: [pipelines.kubeflow.org]
    resources: [runs]
    verbs: [list, create, terminate]
  {{- with $.Values.steps.serviceAccount }}
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [{{ quote . }}]
    verbs: [use]
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-operator
  namespace: {{ $namespace | quote }}
  labels: {{- include "handicate.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-operator}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-operator, namespace: {{ $.Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-steps
  namespace: {{ $namespace | quote }}
  labels: {{- include "handicate.labels" $ | nindent 4 }}
rules:
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [list, create, deletecollection]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  {{- with $.Values.steps.summaries }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: {{ toJson . }}
    verbs: [get, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-steps
  namespace: {{ $namespace | quote }}
  labels: {{- include "handicate.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-steps}
subjects:
  - {kind: ServiceAccount, name: {{ quote $steps }}, namespace: {{ $namespace | quote }}}
{{- end }}
