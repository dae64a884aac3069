# The samples of release c60154a. Do not edit.
apiVersion: handicate.io/v1alpha1
kind: RefinementRun
metadata:
  name: handbook
spec:
  filesConfigMapName: handbook-files
  secretName: handicate-secrets
  placement:
    gpus: 1
    memory: 48Gi
    tolerations:
    - key: nvidia.com/gpu
      operator: Exists
      effect: NoSchedule
  config:
    store: s3://my-bucket/runs/handbook
    rounds: 5
    policy:
      model: Qwen/Qwen2.5-7B-Instruct
    judge:
      model: Qwen/Qwen2.5-7B-Instruct
      url: http://judge-vllm-judge:8000/v1
    corpus:
      source: s3://my-bucket/handbook.jsonl
    eval:
      source: files/eval.jsonl
      require: improvement
    publish:
      repo: my-org/handbook-adapter
---
apiVersion: handicate.io/v1alpha1
kind: RefinementRun
metadata:
  name: incidents
spec:
  volumeClaimName: handicate-data
  config:
    store: incidents
    rounds: 3
    policy:
      model: Qwen/Qwen2.5-1.5B-Instruct
    environment:
      name: incidents
---
apiVersion: handicate.io/v1alpha1
kind: RefinementRun
metadata:
  name: smoke
spec:
  volumeClaimName: smoke-data
  filesConfigMapName: smoke-files
  placement:
    gpus: 0
    cpus: 2
    memory: 6Gi
  config:
    store: smoke
    preset: tiny
    rounds: 2
    corpus:
      source: files/corpus.jsonl
    eval:
      source: files/eval.jsonl
