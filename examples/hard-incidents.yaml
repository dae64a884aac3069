# SmolLM2-135M learns to diagnose hard incidents on a CPU. docs/results.md has the figures.
# The first round distils a few demonstrations, and the second is GRPO alone:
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
  demonstrations: 40
  grpo_cases: 120
  failure_weight: 0.1
  stop_at_harm: true
train:
  distill_epochs: 4
  revisions: 0
  steps: 40
  prompts_per_step: 3
  learning_rate: 1.5e-4
  temperature: 0.8
  schedule: linear
