"""Run a round with the default settings and the longest prompts, on random weights, with the memory capped.

python benchmarks/capped_round.py FOLDER --write [--toy]    writes the models and the data
python benchmarks/capped_round.py FOLDER --gb 16            runs a round on them, with fewer steps than the default
python benchmarks/capped_round.py FOLDER --gb 16 --facts    the round studies a page instead, and is trimmed
"""

import argparse
import json
import random
import re
import tempfile
from pathlib import Path

import random_models
import timing
import torch

from handicate import loop
from handicate.config import load_config
from handicate.models.hardware import detect
from handicate.progress import set_up_output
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
FACTS_CONFIG = """\
store: store
rounds: 1
policy: {{model: ./policy, engine: transformers, max_new_tokens: 8, system_prompt: Answer in a few words.}}
judge: {{model: ./judge, max_new_tokens: 8}}
corpus.source: {page}
eval.source: facts-eval.jsonl
audit.tasks: 0
chat: {{prompts: 8, guard_prompts: 2, trim: 0.2}}
train.sampled_tasks: 4
"""
PAGE = Path(__file__).resolve().parent / "pages" / "ten" / "page-01.md"
REWARD = "import random\n\n\ndef noise(completions, **_):\n    return [random.random() for _ in completions]\n"
YES, NO = 4, 5


def write(folder: Path, toy: bool) -> None:
    hardware = detect()
    shapes = {"policy": random_models.QWEN_3B, "judge": random_models.QWEN_7B}
    for role, shape in shapes.items():
        config = random_models.as_llama(random_models.TINY if toy else shape)
        model, codec = random_models.random_model(config, hardware, re.findall(r"\w+", PAGE.read_text()))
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

    questions = PAGE.with_name("eval.jsonl").read_text().splitlines(keepends=True)
    (folder / "facts-eval.jsonl").write_text("".join(line for line in questions if PAGE.stem in line))
    (folder / "facts.yaml").write_text(FACTS_CONFIG.format(page=PAGE))


def run(folder: Path, gigabytes: float, facts: bool) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as store:
        file = folder / ("facts.yaml" if facts else "handicate.yaml")
        config = load_config(file, [f"store={store}", f"policy.memory_gb={gigabytes}"])
        context = Run(config)
        plan = context.resources.plan
        loop.run(config)
        (result,) = context.store.ledger().rounds
    train = result.figures["train"]
    peak = timing.peak_gb(torch.cuda.is_available())
    report = {"plan": str(plan), "estimate_gb": round(plan.peak / 1e9, 2), "peak_gb": round(peak, 2)}
    if not facts:
        assert train["distill_steps"] and train["grpo_steps"] and train["tied_share"] < 1, train
        return report
    first, *_, last = result.curves["distill_loss"]
    assert last < first, result.curves
    return report | {"first_loss": first, "last_loss": last, "quiz": result.figures["gate"]["recall"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--write", action="store_true")
    action.add_argument("--gb", type=float)
    parser.add_argument("--facts", action="store_true")
    parser.add_argument("--toy", action="store_true")
    options = parser.parse_args()
    if options.write:
        write(options.folder, options.toy)
    else:
        set_up_output()  # so that a round that is cut off shows where it was
        print(json.dumps(run(options.folder, options.gb, options.facts)))


if __name__ == "__main__":
    main()
