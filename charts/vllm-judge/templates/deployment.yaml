{{- include "vllm-judge.check" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "vllm-judge.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ int .Values.replicas }}
  {{- end }}
  progressDeadlineSeconds: {{ add .Values.probes.startupSeconds 900 }}
  {{- /* A new pod that came first would wait for ever for the GPU that the old one holds. */}}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "vllm-judge.selector" . | nindent 6 }}
  template:
    metadata:
      {{- /* Without the chart's version, so that an upgrade that changes nothing else reloads no model. */}}
      labels:
        {{- merge (include "vllm-judge.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      {{- /* A Service named vllm would inject a VLLM_PORT that crashes the server. */}}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      {{- range list "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "runtimeClassName" "priorityClassName" "imagePullSecrets" }}
      {{- if get $.Values . }}
      {{- pick $.Values . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: vllm
          {{- with .Values.image }}
          image: "{{ .repository }}:{{ .tag | default (printf "v%s" $.Chart.AppVersion) }}{{ with .digest }}@{{ . }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          command: [vllm, serve]
          args:
            {{- include "vllm-judge.args" . | nindent 12 }}
          env:
            {{- /* The uid has no passwd entry, so it has no name or home but these. */}}
            - {name: USER, value: vllm}
            - {name: HOME, value: /cache}
            - {name: HF_HOME, value: /cache/huggingface}
            - {name: HF_HUB_DISABLE_TELEMETRY, value: "1"}
            - {name: VLLM_NO_USAGE_STATS, value: "1"}
            {{- range $name, $secret := dict "VLLM_API_KEY" .Values.apiKey "HF_TOKEN" .Values.hfToken }}
            {{- if $secret.existingSecret }}
            - name: {{ $name }}
              valueFrom:
                secretKeyRef:
                  name: {{ $secret.existingSecret | quote }}
                  key: {{ $secret.key | quote }}
            {{- end }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8000
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: {{ div (add .Values.probes.startupSeconds 9) 10 }}
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          {{- /* Patient, since a busy server queues the probe behind real work. */}}
          livenessProbe:
            {{- if .Values.probes.generate }}
            exec:
              command:
                - python3
                - -c
                - |
                  {{- .Files.Get "probe.py" | trim | nindent 18 }}
                - "8000"
                - {{ include "vllm-judge.servedName" . | quote }}
            {{- else }}
            httpGet: {path: /health, port: http}
            {{- end }}
            periodSeconds: 120
            timeoutSeconds: 110
            failureThreshold: 5
          {{- /* Requests keep arriving until every node has dropped the endpoint. */}}
          lifecycle:
            preStop:
              sleep: {seconds: 10}
          resources:
            {{- $gpus := dict "limits" (dict .Values.gpu.resource (int .Values.gpu.count)) }}
            {{- merge $gpus (.Values.resources | default dict) | toYaml | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: cache, mountPath: /cache}
            - {name: shm, mountPath: /dev/shm}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: cache
          {{- with .Values.cache }}
          {{- if or .existingClaim .persistent }}
          persistentVolumeClaim:
            claimName: {{ .existingClaim | default (printf "%s-cache" (include "vllm-judge.name" $)) | quote }}
          {{- else }}
          emptyDir:
            sizeLimit: {{ .size }}
          {{- end }}
          {{- end }}
        - name: shm
          emptyDir:
            medium: Memory
            sizeLimit: {{ .Values.sharedMemory }}
        - name: tmp
          emptyDir: {}
