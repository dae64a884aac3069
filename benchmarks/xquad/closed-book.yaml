# Learn the facts of a corpus. The eval asks about them with no passage. Raise `rounds` to 5 to cover all 60 paragraphs.
store: ../../runs/closed-book
preset: cpu
rounds: 2
corpus:
  source: ../../../shared/data/xquad/corpus.jsonl
curate:
  style: closed-book
eval:
  source: ../../../shared/data/xquad/eval-closed-book.jsonl
