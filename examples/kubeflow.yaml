# Two tiny rounds, to try a cluster. Paths start at the volume, and files/ is the ConfigMap:
#   kubectl create configmap handicate-files --from-file handicate/cli/starter
store: first-run
preset: tiny
rounds: 2
corpus:
  source: files/corpus.md
curate:
  chunk_chars: 250
eval:
  source: files/eval_heldout.jsonl
