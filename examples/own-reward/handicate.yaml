# Teach SmolLM2-135M to reply in JSON, from a reward function alone: no judge and no answers.
# docs/guides/own-reward.md explains it.
store: ../../runs/own-reward
preset: cpu
rounds: 1
prompts:
  source: prompts.jsonl
reward:
  function: reward.py:json_with_keys
judge:
  enabled: false
eval:
  source: eval.jsonl   # prompts about other things than those trained on
  metric: reward.py:json_with_keys
