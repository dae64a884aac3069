"""One GRPO step's groups: drawn from the policy as it is now, and rewarded."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import NamedTuple

from handicate.agents.play import Agent
from handicate.config.schema import TrainConfig
from handicate.models.batching import by_length
from handicate.models.policy import Policy
from handicate.models.sampling import Sampling
from handicate.records import Task, Verdict, derive_seed
from handicate.rewards.judge.judge import Judge
from handicate.rewards.judge.reward import differ, penalised


class Member(NamedTuple):
    prompt: list[int]
    completion: list[int]
    own: list[int]
    """1 for each token of the completion that the policy wrote, and 0 for a tool's."""
    truncated: bool
    verdict: Verdict


Group = list[Member]


class Rollouts:
    def __init__(self, policy: Policy, judge: Judge | None, agent: Agent | None, config: TrainConfig) -> None:
        self.policy, self.judge, self.agent, self.config = policy, judge, agent, config

    def draw(self, tasks: Sequence[Task], seed: int) -> list[Group]:
        answered = iter(self._answers([task for task in tasks if not task.case], seed))
        played = iter(self._episodes([task for task in tasks if task.case], seed))
        return [next(played if task.case else answered) for task in tasks]

    def _groups(self, members: Sequence[Member]) -> list[Group]:
        size = self.config.generations
        return [list(members[start : start + size]) for start in range(0, len(members), size)]

    def _answers(self, tasks: Sequence[Task], seed: int) -> list[Group]:
        if not tasks:
            return []
        assert self.judge is not None
        policy, size, most = self.policy, self.config.generations, self.policy.config.max_new_tokens
        prompts = [policy.prompt_ids(task.turns) for task in tasks]
        if not self.judge.config.url:  # a judge in this process would only compete for the same device
            drawn = policy.generate(prompts, Sampling(most, size, self.config.temperature, seed=seed))
            return self._scored(tasks, prompts, drawn)

        # A server scores one batch while the next is drawn. The weights change only after both, so this is on-policy.
        batches = list(by_length(prompts, policy.hardware.decode_tokens // size, most))
        with ThreadPoolExecutor(1) as scorer:
            pending = []
            for batch in batches:
                how = Sampling(most, size, self.config.temperature, seed=derive_seed(seed, batch))
                part = [prompts[index] for index in batch]
                pending.append(scorer.submit(self._scored, [tasks[i] for i in batch], part, policy.generate(part, how)))
        groups = {i: g for b, done in zip(batches, pending, strict=True) for i, g in zip(b, done.result(), strict=True)}
        return [groups[index] for index in range(len(tasks))]

    def _scored(self, tasks: Sequence[Task], prompts: list[list[int]], drawn: list[list[list[int]]]) -> list[Group]:
        assert self.judge is not None
        rows = [(task, prompt, ids) for task, prompt, group in zip(tasks, prompts, drawn, strict=True) for ids in group]
        candidates = [self.policy.candidate(task, ids) for task, _, ids in rows]
        verdicts = self.judge.score([(row[0], one.answer) for row, one in zip(rows, candidates, strict=True)])
        penalty = self.config.cut_off_penalty
        return self._groups(
            [
                Member(prompt, ids, [1] * len(ids), one.truncated, penalised(verdict, penalty * one.truncated))
                for (_, prompt, ids), one, verdict in zip(rows, candidates, verdicts, strict=True)
            ]
        )

    def _episodes(self, tasks: Sequence[Task], seed: int) -> list[Group]:
        if not tasks:
            return []
        assert self.agent is not None
        begun = [self.agent.begin(task.case) for task in tasks if task.case for _ in range(self.config.generations)]
        ended = self.agent.play(begun, self.config.temperature, seed)
        return self._groups(
            [
                Member(one.prompt, one.completion, one.own, played.truncated, Verdict(reward=played.reward))
                for one, played in zip(begun, ended, strict=True)
            ]
        )


def measure(groups: Sequence[Group]) -> dict[str, float]:
    """One point of each curve. The judge and the reference check are averaged over the same answers."""
    members = [member for group in groups for member in group]
    scored = [member.verdict for member in members if member.verdict.reward is not None]
    judged = [verdict for verdict in scored if verdict.judge is not None]
    checked = [verdict for verdict in judged if verdict.reference is not None]
    point = {
        "reward": fmean(verdict.reward or 0.0 for verdict in scored) if scored else 0.0,
        "length": fmean(sum(member.own) for member in members),
        "diversity": fmean(len({tuple(member.completion) for member in group}) / len(group) for group in groups),
        "tied": fmean(not differ([member.verdict for member in group]) for group in groups),
        "truncated": fmean(member.truncated for member in members),
    }
    if judged:
        point["judge"] = fmean(verdict.judge or 0.0 for verdict in checked or judged)
    if checked:
        point["reference"] = fmean(verdict.reference or 0.0 for verdict in checked)
    return point
