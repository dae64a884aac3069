"""Run a round with the default settings and the longest prompts, on random weights, with the memory capped.

python benchmarks/capped_round.py FOLDER --write [--toy]    writes the models and the data
python benchmarks/capped_round.py FOLDER --gb 16            runs a round on them, with fewer steps than the default
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

import random_models
import timing
import torch

from handicate import loop
from handicate.config import load_config
from handicate.models.hardware import detect
from handicate.run import Run

CONFIG = """\
store: store
rounds: 1
policy: {{model: ./policy, engine: transformers, max_new_tokens: {answer}}}
judge: {{model: ./judge, accept_threshold: 0, max_new_tokens: 8}}
reward.function: reward.py:noise
prompts.source: prompts.jsonl
eval.source: eval.jsonl
audit.tasks: 0
chat: {{prompts: 4, guard_prompts: 2}}
train: {{sampled_tasks: 4, revisions: 0, distill_epochs: 1, steps: 1, prompts_per_step: 2, watch: false}}
"""
REWARD = "import random\n\n\ndef noise(completions, **_):\n    return [random.random() for _ in completions]\n"
YES, NO = 4, 5


def write(folder: Path, toy: bool) -> None:
    hardware = detect()
    shapes = {"policy": random_models.QWEN_3B, "judge": random_models.QWEN_7B}
    for role, shape in shapes.items():
        model, codec = random_models.random_model(
            random_models.as_llama(random_models.TINY if toy else shape), hardware
        )
        if role == "judge":  # it must begin with Yes or No, so one feature is made constant, and points to both
            model.get_input_embeddings().weight.data[:, 0] = 1000
            model.get_output_embeddings().weight.data[[YES, NO], 0] = 1
        model.save_pretrained(folder / role)
        codec.tokenizer.save_pretrained(folder / role)

    rng = random.Random(0)
    for name, length in (("prompts", 40 if toy else 2040), ("eval", 20)):
        rows = [{"prompt": random_models.words(length, rng), "answer": random_models.words(9, rng)} for _ in range(8)]
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "reward.py").write_text(REWARD)
    (folder / "handicate.yaml").write_text(CONFIG.format(answer=8 if toy else 256))


def run(folder: Path, gigabytes: float) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as store:
        config = load_config(folder / "handicate.yaml", [f"store={store}", f"policy.memory_gb={gigabytes}"])
        context = Run(config)
        plan = context.resources.plan
        loop.run(config)
        (result,) = context.store.ledger().rounds
    train = result.figures["train"]
    assert train["distill_steps"] and train["grpo_steps"] and train["tied_share"] < 1, train
    peak = timing.peak_gb(torch.cuda.is_available())
    return {"plan": str(plan), "estimate_gb": round(plan.peak / 1e9, 2), "peak_gb": round(peak, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--write", action="store_true")
    action.add_argument("--gb", type=float)
    parser.add_argument("--toy", action="store_true")
    options = parser.parse_args()
    if options.write:
        write(options.folder, options.toy)
    else:
        print(json.dumps(run(options.folder, options.gb)))


if __name__ == "__main__":
    main()
