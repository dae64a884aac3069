# A Handicate run. Paths are relative to this file. `handicate check --json handicate.yaml` shows every setting.

# The folder, or s3:// address, for the ledger and the adapters.
store: store

# `cpu` gives small models and sizes for a laptop, and `tiny` a smoke run.
# Delete this line on a GPU, for Qwen2.5-3B-Instruct judged by Qwen2.5-7B-Instruct.
preset: cpu

# A closed-book run ends sooner if there is nothing left to learn.
rounds: 2

# What to learn from: a file or a folder (PDF, Word, HTML, Markdown, code, JSONL, CSV and more), or a Hub dataset.
corpus:
  source: data/corpus.md

curate:
  # closed-book: the model must come to know the text. open-book: it learns to answer from a passage in its prompt.
  style: closed-book

# Your own task prompts, with or without an `answer`, beside the corpus or in its place.
# prompts:
#   source: data/prompts.jsonl

# Score answers to your prompts with a function of yours, as in TRL. `judge.enabled: false` then runs with no judge.
# reward:
#   function: reward.py:my_reward

# Tool use, on simulated production incidents.
# environment:
#   name: incidents

# A round is kept only if it does not lower the score on this eval. It should have 100 or more questions that
# people wrote, or reviewed after `handicate draft-eval`. The first round freezes it, and `handicate set-eval` changes it.
eval:
  source: data/eval_heldout.jsonl
  metric: f1               # or exact, contains, numeric, choice, regex, or your own file.py:name
  require: no-regression   # or improvement, which also needs a significant gain

# Push each kept round to the Hub, as a private repository. Needs HF_TOKEN.
# publish:
#   repo: your-name/your-model

# policy:
#   model: Qwen/Qwen2.5-Coder-7B-Instruct
#   system_prompt: Answer in a few words.

# judge:
#   model: Qwen/Qwen2.5-7B-Instruct
#   url: http://localhost:8000/v1   # vLLM or any OpenAI-compatible server; without it the judge loads in process
#   rubrics: rubrics                # `handicate init --rubrics` writes the built-in ones there
