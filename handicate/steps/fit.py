"""Distil and run GRPO from the round's last checkpoint, as one of the processes that share the work."""

import random
import tempfile
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from handicate.config import Config
from handicate.data.replay import bounded, read_replay
from handicate.records import Curves, Example, Figures
from handicate.run import Run
from handicate.steps.outputs import Curated, Judged, Material, Sampled, Trained
from handicate.stopping import Terminated, on_sigterm
from handicate.store.store import scratch

if TYPE_CHECKING:
    from handicate.training.checkpoint import Progress
    from handicate.training.team import Team

MAX_POINTS = 200


def fit(run: Run, number: int, team: "Team") -> Trained:
    """Only the first of the team writes to the store, and only its result counts."""
    from handicate.training.checkpoint import Progress

    config, policy, material, folder = run.config, run.policy, Material.load(run, number), scratch(number)
    policy.use(run.champion())
    start = policy.adapter()
    save = partial(run.writer.write, Material.checkpoint(number)) if team.rank == 0 else None
    progress = Progress(policy, team, save, config.train.checkpoint_seconds)
    progress.resume(run.store.files.read(Material.checkpoint(number)))

    figures = dict(material.figures)
    with on_sigterm(progress.terminate):
        if config.train.distill_epochs:
            figures |= _distill(run, number, material, progress)
        if policy.is_finite():
            figures |= _grpo(run, number, material, progress)
    if progress.terminating:
        raise Terminated

    candidate, curves = policy.adapter(), thinned(progress.curves)
    if candidate == start:
        curated = Curated.load(run, number)
        reason = why_no_signal(
            config, len(curated.tasks + curated.episodes), Sampled.load(run, number).figures | figures
        )
        return Trained(no_signal=reason, figures=figures, curves=curves)
    return Trained(
        adapter=run.writer.put_adapter(candidate, f"{folder}/candidate") if team.rank == 0 else None,
        distilled=progress.distilled,
        finite=policy.is_finite(),
        stopped=progress.stopped,
        figures=figures,
        curves=curves,
    )


def _distill(run: Run, number: int, material: Material, progress: "Progress") -> Figures:
    from handicate.training.distill import distill

    config, policy, seed = run.config, run.policy, run.seed(number, "distill")
    episodes = [run.agent.rows(turns) for turns in material.episodes]
    figures = distill(
        policy, material.examples, _replay(run, number), config.replay.fraction, config.train, seed, episodes, progress
    )
    if (
        config.eval.by_stage
        and figures["distill_examples"]
        and not progress.steps("reward")
        and progress.team.rank == 0
    ):
        progress.distilled = run.writer.put_adapter(policy.adapter(), f"{scratch(number)}/distilled")
    return figures


def _grpo(run: Run, number: int, material: Material, progress: "Progress") -> Figures:
    from handicate.training.grpo import grpo

    config, curated = run.config.train, Curated.load(run, number)
    tasks = {task.id: task for task in curated.tasks + curated.episodes}
    # A case on which the champion's episodes tied may no longer tie after a warm start.
    warmed = [task.id for task in curated.episodes] if material.episodes else []
    chosen = [tasks[name] for name in dict.fromkeys(Judged.load(run, number).marked + warmed)]
    judge = run.judge() if any(not task.case for task in chosen) else None
    agent = run.agent if any(task.case for task in chosen) else None
    with tempfile.TemporaryDirectory() as unused:
        logs = Path(config.log_dir or "logs") if config.report_to else Path(unused)
        seed = run.seed(number, "grpo")
        return grpo(run.policy, judge, chosen, config, seed, logs / f"round-{number}", agent, progress)


def thinned(curves: Curves) -> Curves:
    """Short enough for the ledger: a longer curve becomes the means of equal stretches."""

    def thin(values: list[float]) -> list[float]:
        count = min(len(values), MAX_POINTS)
        bounds = [len(values) * index // count for index in range(count + 1)]
        return [round(fmean(values[start:end]), 4) for start, end in pairwise(bounds)]

    return {name: thin(values) for name, values in curves.items()}


def _replay(run: Run, number: int) -> list[Example]:
    config = run.config.replay
    items: list[Example] = (
        read_replay(config.source, run.guard)
        if config.source
        else [item.text for item in run.store.replay(run.store.ledger())]
    )
    return bounded(items, config.max_items, random.Random(run.seed(number, "replay")))


def why_no_signal(config: Config, tasks: int, figures: Figures) -> str:
    """Why the weights did not move, and the setting to change."""
    if not tasks:
        return "the judge wrote no grounded task: raise curate.questions, lower curate.grounding, or change judge.model"
    if figures["too_long"] == tasks:
        return "every task is too long for the policy: raise policy.max_prompt_tokens"
    causes = []
    if config.train.distill_epochs and not figures["distill_examples"]:
        causes.append("nothing was accepted: lower judge.accept_threshold")
    if config.train.steps and figures.get("tied_share", 1) == 1:
        if not figures["candidates"]:
            causes.append("all groups of episodes tied: raise environment.demonstrations or train.temperature")
        elif figures["truncated"] == figures["candidates"]:
            causes.append("all groups tied, and every answer was cut off: raise policy.max_new_tokens")
        else:
            causes.append("all groups tied: raise train.temperature or train.generations")
    return "; ".join(causes) or "the weights did not change: raise train.learning_rate or train.distill_learning_rate"
