"""Time one GRPO step of Handicate and of stock TRL, on the same model, prompts, reward and token counts.

python benchmarks/grpo_step.py --profile cpu-short --json

docs/performance.md has the method.
"""

import random
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import timing


class Profile(NamedTuple):
    model: str
    """A name on the Hub, or a shape in random_models.py."""
    prompts: int
    prompt_tokens: int
    new_tokens: int
    steps: int


GENERATIONS = 8
PROFILES = {
    "cpu-short": Profile(timing.SMOL, 1, 74, 16, steps=5),
    "cpu-long": Profile(timing.SMOL, 1, 512, 16, steps=2),
    "gpu": Profile("QWEN_3B", 8, 512, 256, steps=3),
    "toy": Profile("TINY", 2, 24, 6, steps=1),
}
STOCK_ROLLOUTS = ("generate", "continuous-batching")
STOCK_PASS_TOKENS = 12_288
"""Without checkpointing, twice this does not fit in an 80 GB GPU."""


class Clock:
    """Gives the reward, and notes when it is asked for and when the optimizer has stepped: the ends of the phases."""

    def __init__(self, on_gpu: bool) -> None:
        self.on_gpu = on_gpu
        self.tie_every_other = False
        self.groups = 0
        self.marks: list[float] = []

    def mark(self, *_: Any) -> None:
        self.marks.append(timing.now(self.on_gpu))

    def rewards(self, count: int) -> list[float]:
        self.mark()
        rewards = []
        for _ in range(count // GENERATIONS):
            tied = self.tie_every_other and self.groups % 2
            rewards += [0.5 if tied else place / (GENERATIONS - 1) for place in range(GENERATIONS)]
            self.groups += 1
        return rewards

    def with_scores(self, trajectories: Sequence[Any]) -> list[Any]:
        from handicate.records import Score

        scores = [Score(value=reward) for reward in self.rewards(len(trajectories))]
        return [trajectory.scored(score) for trajectory, score in zip(trajectories, scores, strict=True)]

    def time(self, train: Any) -> list[tuple[float, float]]:
        """The seconds of each step's rollouts and update."""
        from torch.optim.optimizer import register_optimizer_step_post_hook

        self.marks, self.groups = [], 0
        self.mark()
        with register_optimizer_step_post_hook(self.mark):
            train()
        spans = [end - start for start, end in zip(self.marks, self.marks[1:], strict=False)]
        return list(zip(spans[::2], spans[1::2], strict=True))


def prepare(profile: Profile, dtype: str) -> tuple[Any, list[Any]]:
    """The policy, and a task for each prompt of each step. Prompts differ from their first word on."""
    import random_models

    from handicate.config.schema import PolicyConfig
    from handicate.records import Task, Turn

    settings = PolicyConfig(max_new_tokens=profile.new_tokens, engine="transformers", dtype=dtype)
    policy = timing.policy_for(profile.model, settings)
    policy.codec.stops.clear()  # every completion runs to its cap
    rng, tasks = random.Random(0), []
    for number in range(profile.prompts * (profile.steps + 1)):
        text = random_models.words(profile.prompt_tokens, rng)
        while excess := len(policy.prompt_ids([Turn(role="user", content=text)])) - profile.prompt_tokens:
            text = text[:-excess] if excess > 0 else text + " w"
        tasks.append(Task(id=str(number), turns=(Turn(role="user", content=text),), question=text))
    return policy, tasks


def ours(profile: Profile, policy: Any, tasks: list[Any], clock: Clock, folder: Path) -> None:
    from handicate.config import Config
    from handicate.config.schema import PromptsConfig, TrainConfig
    from handicate.data.contamination import EvalGuard
    from handicate.resources import Resources
    from handicate.tasks.single_turn import SingleTurn
    from handicate.training.loop import TrainingLoop
    from handicate.training.stages.grpo import Grpo

    config = TrainConfig(
        steps=profile.steps + 1, prompts_per_step=profile.prompts, generations=GENERATIONS, watch=False
    )
    resources = Resources(
        Config(store=str(folder), prompts=PromptsConfig(source="-"), policy=policy.config, train=config)
    )
    resources.policy = policy
    rollouts = SingleTurn(resources, EvalGuard([]))

    def draw(chosen: Sequence[Any], step: int, seeds: Sequence[int]) -> list[Any]:
        return rollouts.scored_groups(chosen, clock, seeds)

    loop = TrainingLoop(policy)
    loop.run("grpo", Grpo(policy, tasks, draw, config, 0, loop.processes, "benchmark"))
    figures = loop.state.figures()
    assert figures["truncated_share"] == 1 and figures["grpo_steps"] == config.steps, figures


def stock(profile: Profile, policy: Any, tasks: list[Any], clock: Clock, folder: Path, rollouts: str) -> None:
    from datasets import Dataset
    from transformers import PrinterCallback
    from trl import GRPOConfig, GRPOTrainer

    def reward(completion_ids: list[list[int]], **_: Any) -> list[float]:
        assert {len(ids) for ids in completion_ids} == {profile.new_tokens}
        return clock.rewards(len(completion_ids))

    rows, length = profile.prompts * GENERATIONS, profile.prompt_tokens + profile.new_tokens
    at_once = min(rows, STOCK_PASS_TOKENS // length)
    args = GRPOConfig(
        output_dir=str(folder),
        max_steps=profile.steps + 1,
        num_generations=GENERATIONS,
        per_device_train_batch_size=at_once,
        gradient_accumulation_steps=rows // at_once,
        max_completion_length=profile.new_tokens,
        generation_kwargs={"eos_token_id": -1},
        use_cpu=not clock.on_gpu,
        bf16=policy.hardware.name.endswith("bfloat16"),
        activation_checkpointing=False,
        pad_to_multiple_of=None,
        save_strategy="no",
        logging_strategy="no",
        report_to="none",
        disable_tqdm=True,
        use_transformers_continuous_batching=rollouts == "continuous-batching",
        # Left alone, it fills half of the free memory at each step.
        transformers_continuous_batching_config={
            "num_blocks": rows * (length // 256 + 2),
            "max_batch_tokens": min(4096, rows * profile.prompt_tokens),
            "auto_switch_to_flash": clock.on_gpu,
        },
    )
    prompts = [[{"role": "user", "content": task.question}] for task in tasks]
    trainer = GRPOTrainer(
        policy.model, reward, args, Dataset.from_dict({"prompt": prompts}), processing_class=policy.codec.tokenizer
    )
    trainer.eos_token_ids = [-1]
    trainer.remove_callback(PrinterCallback)
    trainer.train()


def step_flops(model: Any, profile: Profile, side: str) -> float:
    """The arithmetic of a step. Ours computes a prompt once for its whole group."""
    completions = profile.prompts * GENERATIONS
    prompts = profile.prompts if side == "ours" else completions
    tokens = prompts * profile.prompt_tokens + completions * (profile.new_tokens - 1)
    targets = completions * profile.new_tokens
    return timing.forward_flops(model, tokens, targets) + timing.training_flops(model, tokens, targets)


def measure(profile: Profile, side: str, dtype: str) -> dict[str, Any]:
    policy, tasks = prepare(profile, dtype)
    clock = Clock(policy.hardware.device == "cuda")
    with tempfile.TemporaryDirectory() as folder:
        common = (policy, tasks, clock, Path(folder))
        first, *steps = clock.time(lambda: ours(profile, *common) if side == "ours" else stock(profile, *common, side))
        result = {
            "step_s": median(map(sum, steps)),
            "rollouts_s": median(rollouts for rollouts, _ in steps),
            "update_s": median(update for _, update in steps),
            "first_step_s": sum(first),
            "peak_gb": timing.peak_gb(clock.on_gpu),
        }
        if side == "ours":
            clock.tie_every_other = True
            _, *steps = clock.time(lambda: ours(profile._replace(steps=2), *common))
            result["half_tied_step_s"] = sum(map(sum, steps)) / len(steps)
    return timing.described(result, step_flops(policy.model, profile, side), policy.hardware)


def main() -> None:
    options = timing.parser_for(__doc__, list(PROFILES), STOCK_ROLLOUTS).parse_args()
    profile = PROFILES[options.profile]
    profile = profile._replace(steps=options.steps or profile.steps)
    if options.side:
        timing.show(measure(profile, options.side, options.dtype), options)
        return
    result = timing.compare(__file__, options, profile.steps)
    result["stock_rollouts"] = result["stock_best"]
    result["half_tied_gain"] = round(result["ours_s"] / result["ours"]["half_tied_step_s"], 2)
    timing.show(result, options)


if __name__ == "__main__":
    main()
