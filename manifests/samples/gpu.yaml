# A real run: a GPU pool, a vLLM judge, the store and the corpus on S3, and each kept adapter pushed to the Hub.
# docs/guides/cluster.md makes the judge, the ConfigMap and the Secret. Replace my-bucket and my-org.
apiVersion: handicate.io/v1alpha1
kind: RefinementRun
metadata:
  name: handbook
spec:
  volumeClaimName: handicate-data  # from volume.yaml. It keeps the models, which each step would otherwise download
  roundDeadlineSeconds: 43200
  filesConfigMapName: handbook-files
  secretName: handicate-secrets
  placement:
    gpus: 1
    memory: 48Gi
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  config:
    store: s3://my-bucket/runs/handbook
    rounds: 5
    policy: {model: Qwen/Qwen2.5-7B-Instruct}
    judge:
      model: Qwen/Qwen2.5-7B-Instruct
      url: http://judge-vllm-judge:8000/v1
    corpus: {source: s3://my-bucket/handbook.jsonl}
    eval: {source: files/eval.jsonl, require: improvement}
    publish: {repo: my-org/handbook-adapter}
