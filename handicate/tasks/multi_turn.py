"""Tasks that the policy plays as episodes, calling an environment's tools."""

from collections.abc import Sequence
from statistics import fmean

from handicate.environment import close
from handicate.inputs import Inputs
from handicate.models.rows import Row
from handicate.models.sampling import Seed
from handicate.records import Batch, Figures, Seeds, Task, Trajectory, derive_seed
from handicate.resource_inputs import environment_inputs, policy_inputs
from handicate.rewards.groups import Group, by_task
from handicate.rewards.scorer import Scorer
from handicate.tasks.rollouts import REVISION_TEMPERATURE, Rollouts


class MultiTurn(Rollouts):
    """An episode: a tool call and the tool's reply, turn after turn."""

    def inputs(self) -> Inputs:
        budgets = Inputs.of("environment.max_turns", "environment.max_tokens", "environment.turn_tokens")
        return budgets | environment_inputs(self.config) | policy_inputs(self.config)

    def fits(self, task: Task) -> bool:
        """True, or an error that names the budget to raise: every case has much the same prompt."""
        close(self.resources.agent.begin(task).transcript.episode)
        return True

    def roll_out(
        self,
        tasks: Sequence[Task],
        samples: int = 1,
        temperature: float = 0.0,
        seed: Seed = 0,
        label: str | None = None,
    ) -> list[Trajectory]:
        agent = self.resources.agent
        begun = [agent.begin(task) for task in tasks for _ in range(samples)]
        if not isinstance(seed, int):
            seed = tuple(derive_seed(own, sample) for own in seed for sample in range(samples))
        return agent.play(begun, temperature, seed, label)

    def scored_groups(self, tasks: Sequence[Task], scorer: Scorer, seeds: Sequence[int]) -> list[Group]:
        from handicate.tasks.turn_groups import turn_groups

        if self.config.environment.turn_draws:
            return turn_groups(self.resources.agent, tasks, seeds, self.config)
        return super().scored_groups(tasks, scorer, seeds)

    def sample_inputs(self) -> Inputs:
        return Inputs.of("train.generations", "train.temperature")

    def sample(self, tasks: Sequence[Task], seeds: Seeds) -> Batch:
        train = self.config.train
        episodes = self.roll_out(tasks, train.generations, train.temperature, seeds("play"), "playing")
        figures: Figures = {"episodes": len(episodes), "unfinished": sum(episode.truncated for episode in episodes)}
        return Batch([_without_tokens(episode) for episode in episodes], figures)

    def review(self, scored: Sequence[Trajectory], scorer: Scorer) -> Batch:
        """An episode already has the environment's feedback."""
        figures: Figures = {
            "solved": fmean(bool(episode.score.solved) for episode in scored),
            "episode_score": fmean(episode.score.value or 0.0 for episode in scored),
        }
        return Batch(list(scored), figures)

    def revise(self, scored: Sequence[Trajectory], scorer: Scorer, seeds: Seeds) -> Batch:
        agent = self.resources.agent
        train = self.config.train
        begun = []
        for episode in best_episodes(scored):
            has_failed = not episode.score.passes(self.config.judge.accept_threshold)
            # A policy that never got as far as one call has nothing to revise.
            if has_failed and episode.score.feedback and episode.responses:
                begun += [agent.begin(episode.task, episode.score.feedback) for _ in range(train.revisions)]
        own_seeds = tuple(
            derive_seed(seeds("retry"), rollout.transcript.task.id, index % train.revisions)
            for index, rollout in enumerate(begun)
        )
        retried = agent.play(begun, REVISION_TEMPERATURE * train.temperature, own_seeds, "retrying")
        episodes = [_without_tokens(episode) for episode in scorer.with_scores(retried)]
        return Batch(episodes, {"episodes_retried": len(episodes)})

    def examples(
        self, tasks: Sequence[Task], sampled: Sequence[Trajectory], revised: Sequence[Trajectory], scorer: Scorer
    ) -> Batch:
        threshold = self.config.judge.accept_threshold
        accepted = [episode for episode in best_episodes([*sampled, *revised]) if episode.score.passes(threshold)]
        return Batch(accepted, {"episodes_accepted": len(accepted)})

    def rows(self, trajectory: Trajectory) -> list[Row]:
        return self.resources.agent.rows(trajectory.turns)


def best_episodes(episodes: Sequence[Trajectory]) -> list[Trajectory]:
    """Each case's best episode: a solved one if there is any, with the highest reward."""
    worst_first = sorted(episodes, key=lambda episode: (bool(episode.score.solved), episode.score.reward or 0.0))
    return [group[-1] for group in by_task(worst_first).values()]


def _without_tokens(episode: Trajectory) -> Trajectory:
    """An episode to save. Its thousands of token ids serve only the GRPO step that sampled it."""
    return episode.model_copy(update={"tokens": None})
