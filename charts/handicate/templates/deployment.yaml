{{- $name := printf "%s-operator" (include "handicate.name" .) }}
{{- $operator := .Values.operator }}
{{- $image := $operator.image }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "handicate.labels" . | nindent 4 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "handicate.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "handicate.selector" . | fromYaml) $operator.podLabels | toYaml | nindent 8 }}
      {{- with $operator.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      securityContext: {{- toYaml $operator.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $operator $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ printf "%s:%s%s" $image.repository ($image.tag | default .Chart.AppVersion) (empty $image.digest | ternary "" (print "@" $image.digest)) | quote }}
          imagePullPolicy: {{ $image.pullPolicy }}
          command: [handicate, operator]
          args:
            {{- range include "handicate.namespaces" . | fromJsonArray }}
            - {{ print "--namespace=" . | quote }}
            {{- end }}
            - {{ print "--kubeflow-url=" (include "handicate.kubeflowUrl" .) | quote }}
            {{- if .Values.kubeflow.multiUser }}
            - "--token-file=/var/run/secrets/kubeflow/pipelines/token"
            {{- end }}
            {{- with .Values.steps.serviceAccount }}
            - {{ print "--service-account=" . | quote }}
            {{- end }}
            - {{ print "--report-account=" (include "handicate.stepsAccount" .) | quote }}
            {{- with .Values.steps.placement }}
            - {{ print "--placement=" (toJson .) | quote }}
            {{- end }}
            - "--poll-seconds={{ $operator.pollSeconds }}"
            - "--retry-seconds={{ $operator.retrySeconds }}"
            - "--host="
            - "--port=8080"
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml $operator.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.kubeflow.multiUser }}
            - {name: kubeflow-token, mountPath: /var/run/secrets/kubeflow/pipelines, readOnly: true}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 16Mi}
        {{- if .Values.kubeflow.multiUser }}
        - name: kubeflow-token
          projected:
            sources:
              - serviceAccountToken: {path: token, audience: pipelines.kubeflow.org, expirationSeconds: 3600}
        {{- end }}
