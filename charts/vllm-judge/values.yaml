model:
  # A name on the Hub, or a folder under /cache on cache.existingClaim.
  name: Qwen/Qwen2.5-7B-Instruct
  # A Hub commit. Set it, or a restarted pod may bring a different judge.
  revision: ""
  # What clients give as judge.model. Empty means model.name.
  servedName: ""
  # Tokens in a prompt and its reply together.
  maxLength: 8192
  dtype: auto
  trustRemoteCode: false

gpu:
  # GPUs for each replica, which is also the tensor-parallel size. It must divide the model's attention heads.
  count: 1
  resource: nvidia.com/gpu
  # The share of each GPU's memory that vLLM takes. Null leaves it to vLLM.
  memoryUtilization: null

# Secrets that you have made, in the release's namespace.
apiKey:
  # Empty leaves the server open to whatever the NetworkPolicy admits.
  existingSecret: ""
  key: HANDICATE_JUDGE_API_KEY
hfToken:
  # For a gated or private model.
  existingSecret: ""
  key: HF_TOKEN

# Downloaded weights and compiled kernels. By default they last as long as the pod.
cache:
  size: 50Gi
  # Make a PersistentVolumeClaim.
  persistent: false
  storageClass: ""
  # More than one replica needs ReadWriteMany.
  accessMode: ReadWriteOnce
  # Use this claim, and make none.
  existingClaim: ""

# Ignored with autoscaling.
replicas: 1

# It needs an adapter, such as prometheus-adapter, that serves the metric as a custom metric of pods.
autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 4
  # Or vllm:kv_cache_usage_perc, which runs from 0 to 1.
  metric: vllm:num_requests_waiting
  target: 4
  # A replica takes minutes to start, so it outlasts the pauses between a round's steps.
  scaleDownSeconds: 900

disruptionBudget:
  enabled: true
  # 0 blocks node drains for as long as the judge is installed.
  maxUnavailable: 1

# The API key guards /v1, but not /invocations or /metrics.
networkPolicy:
  enabled: true
  # Who may connect. By default, every pod in the release's namespace.
  from:
    - podSelector: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
  # The NetworkPolicy admits this namespace too.
  prometheusNamespace: monitoring

probes:
  # The time allowed to download and load the model.
  startupSeconds: 1800
  # Liveness asks for a real token, since /health stays 200 on a hung engine.
  generate: true

# Placement in the GPU pool.
nodeSelector: {}
tolerations:
  - key: nvidia.com/gpu
    operator: Exists
    effect: NoSchedule
affinity: {}
topologySpreadConstraints: []
runtimeClassName: ""
priorityClassName: ""

# The chart adds the GPUs.
resources:
  requests:
    cpu: 2
    memory: 16Gi
  limits:
    memory: 48Gi
# The size of /dev/shm. What is used of it counts against the memory limit.
sharedMemory: 8Gi

image:
  repository: docker.io/vllm/vllm-openai
  # Empty means the release that the chart's flags were checked against.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

service:
  port: 8000
  annotations: {}

# More flags for `vllm serve`, such as --quantization=fp8.
extraArgs: []
extraEnv: []
podLabels:
  # Kubeflow's steps are outside the mesh, so in a profile's namespace a sidecar would answer them with 403.
  sidecar.istio.io/inject: "false"
podAnnotations: {}
fullnameOverride: ""

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
