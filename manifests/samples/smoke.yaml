# Two tiny rounds on CPUs, to prove an installation. It teaches the model nothing of use.
# It needs volume.yaml.
apiVersion: v1
kind: ConfigMap
metadata:
  name: smoke-files
data:
  corpus.jsonl: |
    {"text": "The Ardley ferry leaves Pier Nine at dawn. It carries forty cars to the island of Senna."}
    {"text": "Marrow Point observatory opened in 1962. Its main mirror was ground in the town of Eskdale."}
    {"text": "Fenwick honey comes from heather fields. The hives are moved to the coast every October."}
    {"text": "The Calder canal has twelve locks. Barges on it once carried slate to the port of Wexmoor."}
    {"text": "Tarn Hollow school teaches boat building. Its pupils launch one oak dinghy each spring."}
    {"text": "The Lowther bell weighs three tons. It was cast from the cannons of a wrecked frigate."}
  eval.jsonl: |
    {"prompt": "Where does the Ardley ferry leave from?", "answer": "Pier Nine"}
    {"prompt": "How many locks does the Calder canal have?", "answer": "twelve"}
    {"prompt": "What is the capital of Spain?", "answer": "Madrid"}
    {"prompt": "What colour is grass?", "answer": "green"}
---
apiVersion: handicate.io/v1alpha1
kind: RefinementRun
metadata:
  name: smoke
spec:
  volumeClaimName: handicate-data
  roundDeadlineSeconds: 3600
  filesConfigMapName: smoke-files
  placement: {gpus: 0, cpus: 2, memory: 6Gi}
  config:
    store: smoke
    preset: tiny
    rounds: 2
    corpus: {source: files/corpus.jsonl}
    eval: {source: files/eval.jsonl}
