# Learn to answer from a passage. The eval's articles are not in the corpus.
store: ../../runs/open-book
preset: cpu
rounds: 2
corpus:
  source: ../../../shared/data/xquad/corpus.jsonl
curate:
  style: open-book
eval:
  source: ../../../shared/data/xquad/eval-open-book.jsonl
  by_stage: true   # also score the adapter between distillation and GRPO
