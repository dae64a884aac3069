"""Holding the policy to the base model on ordinary prompts, so that it can still chat after training."""

import random
from functools import cached_property

import torch
from torch.nn.functional import kl_div

from handicate.config import Config
from handicate.data.contamination import EvalGuard
from handicate.data.ordinary import ordinary_prompts
from handicate.models.policy import Policy
from handicate.models.rows import Row
from handicate.records import Turn
from handicate.training.distributed import ProcessGroup

ANSWER_TOKENS = 24
"""An answer's start decides whether it becomes a sentence, so only that is trained on."""
SYSTEM_PROMPT_TURN = 4
"""In a run that teaches facts, one batch in so many stands behind the run's system prompt."""


class ChatAnchor:
    """A term of every stage's loss: the KL divergence from the base model, along the base model's own answers."""

    def __init__(self, policy: Policy, config: Config, guard: EvalGuard, seed: int, processes: ProcessGroup) -> None:
        self.policy = policy
        self.config = config.chat
        self.processes = processes
        # A skill may be meant to change every answer behind the system prompt. A fact is not.
        self._also_behind_system_prompt = config.teaches_facts and bool(config.policy.system_prompt)
        self._prompts = [prompt for prompt in ordinary_prompts("training") if not guard.carries(prompt)]
        random.Random(seed).shuffle(self._prompts)

    def backward(self, step: int) -> None:
        """Backpropagate this rank's share of the term, if it is this step's turn."""
        turn, remainder = divmod(step, self.config.every)
        if remainder or not self._batches:
            return
        batch = self._batches[turn % len(self._batches)]
        rows = sorted(self.processes.shard(batch))
        if not rows:
            return
        pairs = zip(self.policy.base_logits(rows), self.policy.target_logits(rows), strict=True)
        total = torch.stack([_divergence(wanted, given) for wanted, given in pairs]).sum()
        (total * self.config.weight * self.config.every / len(batch)).backward()  # type: ignore[no-untyped-call]

    @cached_property
    def _batches(self) -> list[list[Row]]:
        """The round's prompts with the base model's answers. Those of a batch share their system prompt."""
        size = self.config.batch
        # Questions are left out behind the system prompt, where the policy is learning to answer them briefly.
        requests = [prompt for prompt in reversed(self._prompts) if not prompt.endswith("?")]
        encoded = []
        for index, prompt in enumerate(self._prompts[: self.config.prompts]):
            if self._also_behind_system_prompt and requests and (index // size + 1) % SYSTEM_PROMPT_TURN == 0:
                encoded.append(self.policy.prompt_ids([Turn(role="user", content=requests.pop())]))
            else:
                encoded.append(self.policy.codec.prompt([Turn(role="user", content=prompt)]))
        rows = list(map(Row, encoded, self.policy.base_completions(encoded, ANSWER_TOKENS)))
        return [rows[start : start + size] for start in range(0, len(rows), size)]


def _divergence(wanted: torch.Tensor, given: torch.Tensor) -> torch.Tensor:
    """The mean KL divergence over an answer's tokens, from their logits."""
    wanted = wanted.float().log_softmax(dim=-1)
    given = given.float().log_softmax(dim=-1)
    return kl_div(given, wanted, reduction="batchmean", log_target=True)
