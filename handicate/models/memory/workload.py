"""The largest pieces of work that a config gives its models, in tokens. All of it is pure."""

from dataclasses import dataclass

from handicate.config import Config

CHARS_PER_TOKEN = 3
TEMPLATE_TOKENS = 48
"""A chat template, a system prompt and a short question."""
RUBRIC_TOKENS = 256
EVAL_ROWS = 100
CHAT_TOKENS = 4096


@dataclass(frozen=True)
class Workload:
    """What one model is asked to do."""

    prompt: int
    answer: int
    rows: int
    """How many answers it may be asked for at once."""
    lora_rank: int = 0
    examples: int = 0
    """In a distillation step."""
    groups: int = 0
    """In a GRPO step."""
    group_size: int = 1
    plays_episodes: bool = False
    trimmed_share: float = 0.0
    """The share of its layers whose LoRA is trimmed."""

    @property
    def longest(self) -> int:
        return self.prompt + self.answer


def policy_workload(config: Config, *, trains: bool, longest_prompt: int | None = None) -> Workload:
    """`longest_prompt` is that of the user's prompts, in characters. Without it they are as long as is allowed."""
    train = config.train
    prompt = _prompt_tokens(config, longest_prompt) if trains else min(config.policy.max_prompt_tokens, CHAT_TOKENS)
    answer = config.policy.max_new_tokens
    if config.environment.name:
        answer = max(answer, config.environment.turn_tokens)
        prompt = max(prompt, config.environment.max_tokens - answer)
    if not trains:
        return Workload(prompt, answer, rows=1, lora_rank=train.lora_r)
    return Workload(
        prompt,
        answer,
        rows=max(EVAL_ROWS, train.sampled_tasks * train.generations),
        lora_rank=train.lora_r,
        examples=train.distill_batch if train.distill_epochs else 0,
        groups=train.prompts_per_step // train.world_size if train.steps else 0,
        group_size=train.generations,
        plays_episodes=bool(config.environment.name),
        trimmed_share=1 - train.frozen_depth if config.trims and train.distill_epochs else 0.0,
    )


def judge_workload(config: Config, longest_prompt: int | None = None) -> Workload:
    prompt = RUBRIC_TOKENS + _prompt_tokens(config, longest_prompt)
    answer = max(config.judge.max_new_tokens, config.policy.max_new_tokens)
    return Workload(prompt, answer, rows=max(EVAL_ROWS, config.train.sampled_tasks * config.train.generations))


def _prompt_tokens(config: Config, longest_prompt: int | None) -> int:
    limit = config.policy.max_prompt_tokens
    if config.prompts.source and longest_prompt is None:
        return limit
    passage = config.curate.passage_chars if config.corpus.source else 0
    return min(limit, TEMPLATE_TOKENS + max(passage, longest_prompt or 0) // CHARS_PER_TOKEN)


def judges_while_training(config: Config) -> bool:
    """Whether the train step may need the judge, beside the policy."""
    return bool(config.train.steps or config.train.revisions or config.prompts.source or config.reward.function)
