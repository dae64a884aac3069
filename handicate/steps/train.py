"""Train: continue the champion's LoRA by revision, distillation and GRPO."""

import random

from handicate.config import Config
from handicate.data.replay import bounded, read_replay
from handicate.records import Example, Figures
from handicate.run import Run
from handicate.steps.outputs import Curated, Judged, Sampled, Trained
from handicate.store.store import scratch


def train(run: Run, number: int) -> Trained:
    from handicate.training.distill import distill
    from handicate.training.grpo import grpo
    from handicate.training.revision import best_accepted, revise

    curated, sampled, judged = Curated.load(run, number), Sampled.load(run, number), Judged.load(run, number)
    config, policy, judge, folder = run.config, run.policy, run.judge(), scratch(number)
    tasks = {task.id: task for task in curated.tasks}
    policy.use(run.champion())
    start = policy.adapter()

    figures: Figures = {}
    distilled = None
    if config.train.distill_epochs:
        pairs = zip(sampled.candidates, judged.verdicts, strict=True)
        criticised = [(tasks[one.task], one.answer, verdict.criticism) for one, verdict in pairs if verdict.criticism]
        revised, revisions = revise(policy, judge, criticised, config, run.seed(number, "revise"))
        accepted = best_accepted(sampled.candidates, judged.verdicts, config.judge.accept_threshold)
        turns = [
            task.answered(task.references[0]) for task in curated.tasks if task.references and task.metric != "regex"
        ]
        turns += [one.turns for one in accepted + revisions if not run.guard.carries(one.answer)]
        material: list[Example] = [*dict.fromkeys(turns), *curated.notes]
        figures |= {"revised": revised, "revisions_accepted": len(revisions)}
        figures |= distill(
            policy, material, _replay(run, number), config.replay.fraction, config.train, run.seed(number, "distill")
        )
        if config.eval.by_stage and figures["distill_examples"]:
            distilled = run.writer.put_adapter(policy.adapter(), f"{folder}/distilled")

    if policy.is_finite():
        marked = [tasks[name] for name in judged.marked]
        figures |= grpo(
            policy, judge, marked, config.train, run.seed(number, "grpo"), run.store.root / folder / "trainer"
        )

    candidate = policy.adapter()
    if candidate == start:
        return Trained(no_signal=why_no_signal(config, len(tasks), sampled.figures | figures), figures=figures)
    name = run.writer.put_adapter(candidate, f"{folder}/candidate")
    return Trained(adapter=name, distilled=distilled, finite=policy.is_finite(), figures=figures)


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
        if figures["truncated"] == figures["candidates"]:
            causes.append("all groups tied, and every answer was cut off: raise policy.max_new_tokens")
        else:
            causes.append("all groups tied: raise train.temperature or train.generations")
    return "; ".join(causes) or "the weights did not change: raise train.learning_rate or train.distill_learning_rate"
