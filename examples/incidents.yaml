# SmolLM2-135M learns to resolve single-fault incidents on a CPU. docs/results.md has the figures.
store: ../runs/incidents
preset: cpu
rounds: 1
environment:
  name: incidents
  tiers: [single_fault]
  eval_variants: 11
eval:
  by_stage: true
