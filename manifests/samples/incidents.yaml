# An agent that learns to resolve simulated incidents. The simulator supplies the tasks and the eval.
# It needs volume.yaml.
apiVersion: handicate.io/v1alpha1
kind: RefinementRun
metadata:
  name: incidents
spec:
  volumeClaimName: handicate-data
  config:
    store: incidents
    rounds: 3
    policy: {model: Qwen/Qwen2.5-1.5B-Instruct}
    environment: {name: incidents}
