"""Holding the policy to the base model on ordinary prompts, so that it can still chat after training."""

import random

import torch

from handicate.config import Config
from handicate.config.schema import ChatConfig
from handicate.data.contamination import EvalGuard
from handicate.data.ordinary import ordinary_prompts
from handicate.models.policy import Policy
from handicate.models.rows import Row
from handicate.models.sampling import Sampling
from handicate.records import Turn
from handicate.training.distributed import ProcessGroup
from handicate.training.divergence import divergence

ANSWER_TOKENS = 24
"""An answer's start decides whether it becomes a sentence, so only that is trained on."""
BLOCK = 24
SYSTEM_PROMPT_TURN = 4
"""In a run that teaches facts, one batch in so many stands behind the run's system prompt."""


def steps_between_turns(config: ChatConfig, stage_steps: int) -> int:
    """`chat.every`, or less in a short stage. That does as much harm as a long one, so it needs all the prompts too."""
    widest_gap = stage_steps * config.batch // config.prompts
    return max(1, min(config.every, widest_gap))


class ChatAnchor:
    """A term of every stage's loss: the KL divergence from the base model, along the base model's own answers."""

    def __init__(self, policy: Policy, config: Config, guard: EvalGuard, seed: int, processes: ProcessGroup) -> None:
        self.policy = policy
        self.config = config.chat
        self.processes = processes
        prompts = [prompt for prompt in ordinary_prompts("training") if not guard.carries(prompt)]
        random.Random(seed).shuffle(prompts)
        # A skill may be meant to change every answer behind the system prompt. A fact is not.
        self._prompts = self._encode(prompts, also_behind_system_prompt=config.teaches_facts)
        self._answered: dict[int, list[Row]] = {}

    def _encode(self, prompts: list[str], *, also_behind_system_prompt: bool) -> list[list[int]]:
        """The round's prompts, in order. Those of a batch share their system prompt."""
        # Questions are left out behind the system prompt, where the policy is learning to answer them briefly.
        requests = [prompt for prompt in prompts if not prompt.endswith("?")] if also_behind_system_prompt else []
        encoded = []
        for index, prompt in enumerate(prompts[: self.config.prompts]):
            if requests and (index // self.config.batch + 1) % SYSTEM_PROMPT_TURN == 0:
                encoded.append(self.policy.prompt_ids([Turn(role="user", content=requests.pop())]))
            else:
                encoded.append(self.policy.codec.prompt([Turn(role="user", content=prompt)]))
        return encoded

    def _row(self, index: int) -> Row:
        """A prompt with the base model's answer. Answers are made a block at a time, when one is first needed."""
        block, place = divmod(index % len(self._prompts), BLOCK)
        if block not in self._answered:
            prompts = self._prompts[block * BLOCK : (block + 1) * BLOCK]
            answers = self.policy.base_completions(prompts, Sampling(ANSWER_TOKENS))
            self._answered[block] = list(map(Row, prompts, answers))
        return self._answered[block][place]

    def backward(self, step: int, stage_steps: int) -> None:
        """Backpropagate this rank's share of the term, if it is this step's turn."""
        every = steps_between_turns(self.config, stage_steps)
        turn, remainder = divmod(step, every)
        if remainder or not self._prompts:
            return
        batch = [self._row(turn * self.config.batch + place) for place in range(self.config.batch)]
        rows = sorted(self.processes.shard(batch))
        if not rows:
            return
        pairs = zip(self.policy.base_logits(rows), self.policy.target_logits(rows), strict=True)
        total = torch.stack([divergence(wanted, given) for wanted, given in pairs]).sum()
        (total * self.config.weight * every / len(batch)).backward()
