"""Time one distillation step of Handicate and of TRL's SFTTrainer, on the same model, examples and loss mask.

python benchmarks/distill_step.py --profile cpu --json

docs/performance.md has the method.
"""

import random
import tempfile
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import timing


class Profile(NamedTuple):
    model: str
    """A name on the Hub, or a shape in random_models.py."""
    batch: int
    steps: int


PROFILES = {
    "cpu": Profile(timing.SMOL, 16, steps=8),
    "gpu": Profile("QWEN_3B", 16, steps=30),
    "toy": Profile("TINY", 4, steps=2),
}
STOCK = ("padded", "by-length", "packed")
SYSTEM_PROMPT = "Answer in a few words."
PAGES = Path(__file__).parent / "pages" / "ten"


def examples_for(policy: Any, count: int) -> list[Any]:
    """Rows of the rule-made questions that a round on these pages trains on, with their answers."""
    from handicate.config.schema import CorpusConfig, CurateConfig
    from handicate.data.contamination import EvalGuard
    from handicate.data.survey import survey
    from handicate.records import Turn
    from handicate.tasks.facts import facts_in
    from handicate.tasks.wordings import question_about

    pages = [CorpusConfig(source=str(page)) for page in sorted(PAGES.glob("*.md"))]
    passages = [passage for page in pages for passage in survey(page, CurateConfig(), EvalGuard([])).passages]
    facts = [(fact, passage) for passage in passages for fact in facts_in(passage)]
    rng = random.Random(0)
    rows: list[Any] = []
    while len(rows) < count:
        fact, passage = rng.choice(facts)
        question = question_about(fact, passage, rng)
        if question:
            answer = Turn(role="assistant", content=fact.answer, loss=True)
            rows += policy.rows([Turn(role="user", content=question), answer])
    return rows


def ours(policy: Any, batches: list[list[Any]], folder: str) -> None:
    from handicate.config import Config
    from handicate.config.schema import CorpusConfig
    from handicate.training.loop import TrainingLoop
    from handicate.training.stages.distillation import Distillation

    config = Config(store=folder, corpus=CorpusConfig(source="-"), policy=policy.config)
    loop = TrainingLoop(policy)
    examples = [[[row] for row in batch] for batch in batches]
    loop.run("distillation", Distillation(policy, examples, config, 0, loop.processes, {}))


def stock(policy: Any, batches: list[list[Any]], folder: str, setting: str) -> None:
    from datasets import Dataset
    from transformers import PrinterCallback
    from trl import SFTConfig, SFTTrainer

    rows = [row for batch in batches for row in batch]
    ids = [row.context + row.target for row in rows]
    masks = [[0] * len(row.context) + [1] * len(row.target) for row in rows]
    is_packed = setting == "packed"
    args = SFTConfig(
        output_dir=folder,
        num_train_epochs=1,
        # A pack holds as many tokens as a batch does.
        per_device_train_batch_size=1 if is_packed else len(batches[0]),
        packing=is_packed,
        max_length=round(1.02 * sum(map(len, ids)) / len(batches)),
        train_sampling_strategy="group_by_length" if setting == "by-length" else "random",
        completion_only_loss=True,
        use_cpu=policy.hardware.device == "cpu",
        bf16=policy.hardware.name.endswith("bfloat16"),
        activation_checkpointing=False,
        optim="adamw_torch_fused",
        dataloader_pin_memory=False,
        save_strategy="no",
        logging_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    dataset = Dataset.from_dict({"input_ids": ids, "completion_mask": masks})
    trainer = SFTTrainer(policy.model, args, train_dataset=dataset, processing_class=policy.codec.tokenizer)
    trainer.remove_callback(PrinterCallback)
    trainer.train()


def computed_tokens(batch: list[Any], side: str) -> int:
    """The tokens that a side must compute, padding aside. Ours computes a shared prefix once."""
    from handicate.models.batching import shared_length

    sequences = sorted(row.inputs for row in batch)
    shared = sum(shared_length(first, second) for first, second in pairwise(sequences))
    return sum(map(len, sequences)) - (shared if side == "ours" else 0)


def measure(profile: Profile, side: str, dtype: str) -> dict[str, Any]:
    from torch.optim.optimizer import register_optimizer_step_post_hook

    from handicate.config.schema import PolicyConfig

    settings = PolicyConfig(system_prompt=SYSTEM_PROMPT, engine="transformers", dtype=dtype)
    policy = timing.policy_for(profile.model, settings)
    rows = examples_for(policy, profile.batch * (profile.steps + 1))
    batches = [rows[start : start + profile.batch] for start in range(0, len(rows), profile.batch)]

    on_gpu = policy.hardware.device == "cuda"
    marks = [timing.now(on_gpu)]
    note_step = register_optimizer_step_post_hook(lambda *_: marks.append(timing.now(on_gpu)))
    with tempfile.TemporaryDirectory() as folder, note_step:
        if side == "ours":
            ours(policy, batches, folder)
        else:
            stock(policy, batches, folder, side)
    first, *steps = (end - start for start, end in pairwise(marks))
    # Packing may spread the same examples over another number of steps.
    step_s = fmean(steps) * (len(steps) + 1) / len(batches)
    result = {"step_s": step_s, "first_step_s": first, "peak_gb": timing.peak_gb(on_gpu)}

    tokens = fmean(computed_tokens(batch, side) for batch in batches)
    targets = sum(len(row.target) for row in rows) / len(batches)
    flops = timing.training_flops(policy.model, tokens, targets)
    return timing.described(result | {"tokens": tokens}, flops, policy.hardware)


def main() -> None:
    options = timing.parser_for(__doc__, list(PROFILES), STOCK).parse_args()
    profile = PROFILES[options.profile]
    profile = profile._replace(steps=options.steps or profile.steps)
    if options.side:
        timing.show(measure(profile, options.side, options.dtype), options)
    else:
        timing.show(timing.compare(__file__, options, profile.steps), options)


if __name__ == "__main__":
    main()
