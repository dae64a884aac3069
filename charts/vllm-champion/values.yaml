# docs/serving.md explains how the parts fit.

# The run's store: an s3:// address, or a folder on volumeClaimName. It is only read.
store: ""
# The run's claim, for a store that is a folder. Replicas on several nodes need ReadWriteMany.
volumeClaimName: ""
# A Secret whose keys become the proxy's environment, for the store's AWS_* settings.
storeSecret: ""

# What clients give as `model`.
servedName: champion
# Give the run's system prompt to a chat that has none.
systemPrompt: true
pollSeconds: 10

model:
  # The run's policy.model, and its revision, which an export's card gives.
  name: Qwen/Qwen2.5-3B-Instruct
  revision: ""
  maxLength: 8192
  # At least train.lora_r, or twice that for a mixture of experts.
  maxLoraRank: 16

# Secrets that you have made. Without a key, every pod that the NetworkPolicy admits may ask.
apiKey: {existingSecret: "", key: API_KEY}
hfToken: {existingSecret: "", key: HF_TOKEN}

replicas: 1
# Only a change of the chart's values restarts a pod. This way takes a spare GPU meanwhile, and drops no request.
rollingUpdate: {maxSurge: 1, maxUnavailable: 0}

vllm:
  # Empty means the release that the chart's flags were checked against.
  image: ""
  gpu: {count: 1, resource: nvidia.com/gpu}
  resources:
    requests: {cpu: 2, memory: 16Gi}
  # The time allowed to download and load the model.
  startupSeconds: 1800
  extraArgs: []

proxy:
  # Handicate's CPU image. None is published, and this host does not exist.
  image: name-your-registry.invalid/handicate-cpu:0.1.0
  resources:
    requests: {cpu: 500m, memory: 512Mi}

networkPolicy:
  enabled: true
  from:
    - podSelector: {}

serviceAccountName: ""
imagePullSecrets: []
nodeSelector: {}
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
affinity: {}
podLabels: {}
