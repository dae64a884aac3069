# The default models and sizes on one GPU, with the sample corpus and eval. docs/guides/one-gpu.md explains it.
store: ../runs/one-gpu
rounds: 1
policy:
  model: Qwen/Qwen2.5-3B-Instruct
judge:
  model: Qwen/Qwen2.5-7B-Instruct
corpus:
  source: ../handicate/cli/starter/corpus.md
eval:
  source: ../handicate/cli/starter/eval_heldout.jsonl
