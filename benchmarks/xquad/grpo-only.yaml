# The open-book run with distillation off, so that GRPO has to do it all.
store: ../../runs/grpo-only
preset: cpu
rounds: 2
corpus:
  source: ../../../shared/data/xquad/corpus.jsonl
curate:
  style: open-book
train:
  distill_epochs: 0   # the preset then raises GRPO's rate and the reference check's weight
  steps: 30
eval:
  source: ../../../shared/data/xquad/eval-open-book.jsonl
