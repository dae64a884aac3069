# Learn the facts of a corpus. The eval asks about them with no passage. Five rounds cover its 60 paragraphs once.
store: ../../runs/closed-book
preset: cpu
rounds: 5
corpus:
  source: ../../../shared/data/xquad/corpus.jsonl
curate:
  style: closed-book
eval:
  source: ../../../shared/data/xquad/eval-closed-book.jsonl
