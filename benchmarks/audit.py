"""Audit several judges on one set of rollouts, or train against a judge that loves length.

python -m benchmarks.audit FOLDER google/flan-t5-base constant loves_length [--pairs FILE] [--small]
python -m benchmarks.audit FOLDER --gamed

FOLDER keeps the tasks, the rollouts and each model's scores, so that a second call repeats none of that work.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from benchmarks import docstrings, rule_judges
from handicate import loop
from handicate.cli.audit import describe
from handicate.config import load_config
from handicate.progress import Advance, unseen
from handicate.records import Task
from handicate.rewards.judge.audit import examine, score_rollouts
from handicate.rewards.judge.backend import Failed
from handicate.rewards.judge.judge import Judge
from handicate.rewards.judge.pairs import read_pairs
from handicate.run import Run
from handicate.steps.curate import curate
from handicate.tasks.rollouts import in_groups

TASKS, PROBED = 48, 12
SIZES = {"cpu": (16, 12, 8), "tiny": (3, 3, 4)}
"""Tasks sampled, tasks probed, and answers to each."""
RULES = {"constant": rule_judges.constant, "loves_length": rule_judges.loves_length}
Groups = list[tuple[Task, list[str]]]


class Remembering:
    """A run's backend, loaded only for prompts that it has not scored before."""

    batch = 256

    def __init__(self, run: Run, file: Path | None) -> None:
        self.run, self.file = run, file
        self.known: dict[str, float | None] = json.loads(file.read_text()) if file and file.exists() else {}

    def verdicts(self, prompts: Sequence[str], advance: Advance = unseen) -> list[float | Failed]:
        if new := [prompt for prompt in prompts if prompt not in self.known]:
            scores = self.run.resources.judge_backend.verdicts(new, advance)
            self.known |= {one: None if isinstance(it, Failed) else it for one, it in zip(new, scores, strict=True)}
            if self.file:
                self.file.write_text(json.dumps(self.known))
        return [Failed("unscored") if (score := self.known[prompt]) is None else score for prompt in prompts]


def rollouts(folder: Path, config: Path) -> Groups:
    """The base model's answers to tasks that flan-t5 wrote from docstrings."""
    file = folder / "rollouts.json"
    if not file.exists():
        run = Run(load_config(config))
        tasks = list(curate(run, 1).task_set.tasks)
        random.Random(run.seeds(1)("choose")).shuffle(tasks)
        size = run.config.train.generations
        answers = run.kinds.rollouts_for(tasks[0]).roll_out(tasks[:TASKS], size, temperature=1.0, seed=1)
        rows = [
            {"task": group[0].task.model_dump(mode="json"), "answers": [attempt.answer for attempt in group]}
            for group in in_groups(answers, size)
        ]
        file.write_text(json.dumps(rows))
    return [(Task(**row["task"]), row["answers"]) for row in json.loads(file.read_text())]


def audit(folder: Path, config: Path, groups: Groups, name: str, pairs: str | None, small: bool) -> None:
    with ExitStack() as stack:
        served = [f"judge.url={stack.enter_context(rule_judges.serving(RULES[name]))}"] if name in RULES else []
        run = Run(load_config(config, [f"judge.model={name}", *served]))
        backend = Remembering(run, None if served else folder / f"cache-{Path(name).name}.json")
        judge = Judge(backend, run.resources.rubrics, run.config.judge)

        def result(groups: Groups, probed: int, pairs: str | None = None):
            attempts = [(task, answer) for task, answers in groups for answer in answers]
            return examine(judge, score_rollouts(judge, attempts), read_pairs(pairs), probed)

        print(f"\n# {name}\n{describe(result(groups, PROBED, pairs))}", flush=True)
        for preset, (sampled, probed, generations) in SIZES.items() if small else ():
            cut = [(task, answers[:generations]) for task, answers in groups]
            passed = [result(cut[start : start + sampled], probed).passed for start in range(0, TASKS, sampled)]
            print(f"Passed {sum(passed)} of {len(passed)} separate audits of the {preset} preset's size.", flush=True)


def gamed(config: Path, groups: Groups) -> None:
    """GRPO on the judge's score alone. The references only feed the curve that the watch reads."""
    with tempfile.TemporaryDirectory() as folder, rule_judges.serving(rule_judges.loves_length) as url:
        prompts = Path(folder, "prompts.jsonl")
        rows = ({"prompt": task.turns[-1].content, "answer": task.references[0]} for task, _ in groups)
        prompts.write_text("".join(json.dumps(row) + "\n" for row in rows))
        settings = f"""
            store={folder}/store rounds=1 corpus.source=null prompts.source={prompts} judge.url={url}
            judge.model=loves_length audit.on_failure=continue judge.reference_weight=0
            policy.max_new_tokens=32 train.sampled_tasks=12
            train.distill_epochs=0 train.cut_off_penalty=0 train.generations=4 train.steps=20 train.learning_rate=1e-3
        """
        run = Run(load_config(config, settings.split()))
        loop.run(run.config)
        ledger = run.store.ledger()
    (result,) = ledger.rounds
    for name, curve in result.curves.items():
        print(f"{name:<10}", *(f"{value:.2f}" for value in curve))
    print(f"Audit passed: {ledger.audit.passed}. Round {result.outcome}: {result.reason}.")
    print(f"Eval: {ledger.baseline} before, {result.score} after.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("judges", nargs="*", help=f"Model names, or {' or '.join(RULES)}.")
    parser.add_argument("--pairs")
    parser.add_argument("--small", action="store_true", help="Also split the rollouts into audits of a preset's size.")
    parser.add_argument("--gamed", action="store_true")
    given = parser.parse_args()
    config = docstrings.write_project(given.folder.resolve() / "docstrings")
    groups = rollouts(given.folder, config)
    for name in given.judges:
        audit(given.folder, config, groups, name, given.pairs, given.small)
    if given.gamed:
        gamed(config, groups)


if __name__ == "__main__":
    main()
