# SmolLM2-135M learns to diagnose hard incidents on a CPU. docs/results.md has the figures.
# The first round distils a few demonstrations, and the second is GRPO alone, turn by turn:
#   handicate run examples/hard-incidents.yaml --set train.steps=0
#   handicate run examples/hard-incidents.yaml --set rounds=2 --set train.distill_epochs=0
store: ../runs/hard-incidents
preset: cpu
rounds: 1
environment:
  name: incidents
  level: hard
  outputs: brief
  tiers: [single_fault]
  eval_variants: 19
  episodes: 2
  demonstrations: 18
  demonstration_pool: 200
  grpo_cases: 320
  turn_draws: 32
train:
  distill_epochs: 16
  revisions: 0
  steps: 80
  prompts_per_step: 4
  learning_rate: 1.5e-4
  temperature: 1.3
  schedule: linear
