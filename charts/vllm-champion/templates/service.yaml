apiVersion: v1
kind: Service
metadata: {{- include "vllm-champion.metadata" . | nindent 2 }}
spec:
  selector: {{- include "vllm-champion.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "vllm-champion.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "vllm-champion.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {protocol: TCP, port: 8000}
      from: {{- toYaml .Values.networkPolicy.from | nindent 8 }}
{{- end }}
