{{- $store := required "store: give the run's s3:// address, or its folder on volumeClaimName" .Values.store }}
{{- if not (or (hasPrefix "s3://" $store) .Values.volumeClaimName) }}
{{- fail "store: a folder needs volumeClaimName" }}
{{- end }}
{{- $vllm := .Values.vllm -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "vllm-champion.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  progressDeadlineSeconds: {{ add $vllm.startupSeconds 900 }}
  strategy:
    rollingUpdate: {{ toJson .Values.rollingUpdate }}
  selector:
    matchLabels: {{- include "vllm-champion.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "vllm-champion.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      {{- /* A Service named vllm would inject a VLLM_PORT that crashes the server. */}}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      {{- range list "serviceAccountName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- if get $.Values . }}
      {{- pick $.Values . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: vllm
          image: {{ $vllm.image | default (print "docker.io/vllm/vllm-openai:v" .Chart.AppVersion) | quote }}
          command: [vllm, serve]
          args:
            - {{ quote .Values.model.name }}
            {{- /* Whoever reaches this port can load an adapter, so only the proxy does. */}}
            - --host=127.0.0.1
            - --port=8001
            - --enable-lora
            {{- /* The old champion answers its last requests beside the new one. */}}
            - --max-loras=2
            - --max-lora-rank={{ int .Values.model.maxLoraRank }}
            - --max-model-len={{ int .Values.model.maxLength }}
            - --tensor-parallel-size={{ int $vllm.gpu.count }}
            - --enable-prefix-caching
            - --generation-config=vllm
            - --shutdown-timeout=60
            - --disable-access-log-for-endpoints=/health,/metrics,/v1/models,/version
            {{- with .Values.model.revision }}
            - {{ print "--revision=" . | quote }}
            - {{ print "--tokenizer-revision=" . | quote }}
            {{- end }}
            {{- range $vllm.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: VLLM_ALLOW_RUNTIME_LORA_UPDATING, value: "1"}
            - {name: VLLM_NO_USAGE_STATS, value: "1"}
            - {name: HF_HUB_DISABLE_TELEMETRY, value: "1"}
            - {name: USER, value: vllm}
            - {name: HOME, value: /tmp}
            {{- include "vllm-champion.secret" (list "VLLM_API_KEY" .Values.apiKey) | indent 12 }}
            {{- include "vllm-champion.secret" (list "HF_TOKEN" .Values.hfToken) | indent 12 }}
          {{- /* The kubelet cannot reach the loopback port. The proxy passes /health on. */}}
          startupProbe:
            httpGet: {path: /health, port: 8000}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: {{ div (add $vllm.startupSeconds 9) 10 }}
          livenessProbe:
            httpGet: {path: /health, port: 8000}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            {{- $gpus := dict "limits" (dict $vllm.gpu.resource (int $vllm.gpu.count)) }}
            {{- merge $gpus $vllm.resources | toYaml | nindent 12 }}
          {{- include "vllm-champion.container" . | nindent 10 }}
          volumeMounts:
            - {name: adapters, mountPath: /adapters, readOnly: true}
            - {name: vllm-tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
        - name: proxy
          image: {{ quote .Values.proxy.image }}
          command: [handicate, serve]
          args:
            - {{ or (hasPrefix "s3://" $store) (isAbs $store) | ternary $store (print "/data/" $store) | quote }}
            - --vllm-url=http://127.0.0.1:8001
            - {{ print "--name=" .Values.servedName | quote }}
            - --adapter-dir=/adapters
            - {{ .Values.systemPrompt | ternary "--system-prompt" "--no-system-prompt" }}
            - --poll-seconds={{ .Values.pollSeconds }}
            - --host=
            - --port=8000
          {{- with .Values.storeSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          {{- with include "vllm-champion.secret" (list "HANDICATE_POLICY_API_KEY" .Values.apiKey) }}
          env: {{- indent 12 . }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.proxy.resources | nindent 12 }}
          {{- include "vllm-champion.container" . | nindent 10 }}
          volumeMounts:
            - {name: adapters, mountPath: /adapters}
            - {name: proxy-tmp, mountPath: /tmp}
            {{- if .Values.volumeClaimName }}
            - {name: data, mountPath: /data, readOnly: true}
            {{- end }}
      volumes:
        - {name: adapters, emptyDir: {}}
        - {name: vllm-tmp, emptyDir: {}}
        - {name: proxy-tmp, emptyDir: {}}
        - {name: shm, emptyDir: {medium: Memory}}
        {{- with .Values.volumeClaimName }}
        - name: data
          persistentVolumeClaim: {claimName: {{ quote . }}, readOnly: true}
        {{- end }}
