# Learn the facts of a corpus. The eval asks about them with no passage. docs/results.md has the figures.
store: ../../runs/closed-book
preset: cpu
rounds: 2
corpus:
  source: ../../../shared/data/xquad/corpus.jsonl
curate:
  style: closed-book
eval:
  source: ../../../shared/data/xquad/eval-closed-book.jsonl
  by_stage: true   # also score the adapter between distillation and GRPO
