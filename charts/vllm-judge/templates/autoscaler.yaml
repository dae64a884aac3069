{{- if .Values.autoscaling.enabled -}}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "vllm-judge.metadata" . | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "vllm-judge.name" . }}
  {{- with .Values.autoscaling }}
  minReplicas: {{ int .minReplicas }}
  maxReplicas: {{ int .maxReplicas }}
  metrics:
    - type: Pods
      pods:
        metric:
          name: {{ quote .metric }}
        target:
          type: AverageValue
          {{- /* In the form that the API server keeps, or GitOps would see 0.8 and 800m as drift. */}}
          {{- $thousandths := int (round (mulf .target 1000) 0) }}
          averageValue: {{ ternary (div $thousandths 1000) (printf "%dm" $thousandths) (eq (mod $thousandths 1000) 0) | quote }}
  behavior:
    scaleUp:
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
    scaleDown:
      stabilizationWindowSeconds: {{ int .scaleDownSeconds }}
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
  {{- end }}
{{- end }}
