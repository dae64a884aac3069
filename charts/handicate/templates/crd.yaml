{{- /* A template, because Helm never upgrades what is in crds/. */ -}}
{{- if .Values.crd.install }}
{{- $crd := .Files.Get "files/crd.yaml" | fromYaml }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
{{- $_ := set $crd.metadata "annotations" $keep }}
{{ toYaml $crd }}
{{- if .Values.crd.userRoles }}
{{- $verbs := dict "view" (list "get" "list" "watch") "edit" (list "get" "list" "watch" "create" "update" "patch" "delete") }}
{{- range $role, $allowed := $verbs }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: handicate-{{ $role }}
  labels:
    {{- include "handicate.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
    rbac.authorization.kubeflow.org/aggregate-to-kubeflow-{{ $role }}: "true"
rules:
  - apiGroups: [handicate.io]
    resources: [refinementruns]
    verbs: [{{ join ", " $allowed }}]
{{- end }}
{{- end }}
{{- end }}
