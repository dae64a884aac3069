# SmolLM2-135M learns the game in guessing.py, on a CPU. docs/guides/agent.md walks through it.
store: ../runs/guessing
preset: cpu
rounds: 1
environment:
  name: guessing.py:Guessing
  episodes: 4
  demonstrations: 72
  eval_variants: 9
  max_turns: 4
  turn_tokens: 12
train:
  distill_batch: 2
  steps: 2
