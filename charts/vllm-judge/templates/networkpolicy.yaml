{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "vllm-judge.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "vllm-judge.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {protocol: TCP, port: 8000}
      from:
        {{- toYaml .Values.networkPolicy.from | nindent 8 }}
        {{- if .Values.serviceMonitor.enabled }}
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ .Values.serviceMonitor.prometheusNamespace | quote }}
        {{- end }}
{{- end }}
