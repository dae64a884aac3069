"""Auditing the judge outside any round, for `handicate audit-judge`."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest

from handicate.config import Config
from handicate.data.contamination import EvalGuard
from handicate.data.corpus import Corpus
from handicate.data.prompts import read_prompts
from handicate.errors import InputError
from handicate.evaluation.audit import Audit
from handicate.records import Seeds, Task, derive_seed
from handicate.rewards.judge.audit import Scored, score_rollouts
from handicate.rewards.judge.judge import Judge
from handicate.rewards.judge.pairs import Pair
from handicate.rewards.judge.probes import is_right
from handicate.rewards.judge.vetting import new_audit
from handicate.run import Run
from handicate.tasks.single_turn import SingleTurn
from handicate.tasks.writing import write_tasks

DRAWS = 4
"""How many times `audit.tasks` it may draw, looking for tasks with both right and wrong answers."""


def audit_alone(run: Run, pairs: Sequence[Pair]) -> Audit:
    """Audit the judge on the champion's answers to fresh training tasks. Nothing is written."""
    config = run.config
    seeds = partial(derive_seed, config.seed, "audit")
    judge = run.resources.new_judge()
    tasks = _training_tasks(config, run.guard, judge, seeds)
    first = list(islice(tasks, 1))
    if not first and config.corpus.source:
        failure = "it wrote no task that the corpus bears out: change judge.model, or lower curate.grounding"
        return Audit(passed=False, failures=(failure,), judge=judge.digest)

    run.resources.policy.use(run.champion())
    rollouts = SingleTurn(run.resources, run.guard)
    fitting = filter(rollouts.fits, chain(first, tasks))
    scored: list[Scored] = []
    for draw in range(DRAWS):
        drawn = list(islice(fitting, config.audit.tasks))
        answers = rollouts.roll_out(drawn, config.train.generations, config.train.temperature, seeds(draw), "sampling")
        scored += score_rollouts(judge, [(answer.task, answer.answer) for answer in answers])
        if not drawn or _is_enough(scored, config.audit.tasks):
            break
    audit = new_audit(judge, scored, pairs, config.audit)
    if audit is None:
        raise InputError(
            "The policy answered no task, so there is nothing to audit the judge on. "
            "Raise policy.max_prompt_tokens, or give prompts that are not in the eval."
        )
    return audit


def _is_enough(scored: Sequence[Scored], wanted: int) -> bool:
    """Whether enough tasks have both a right and a wrong answer, or no reference can tell the two apart."""
    right = {task for task, answer, _ in scored if is_right(task, answer) is True}
    wrong = {task for task, answer, _ in scored if is_right(task, answer) is False}
    return len(right & wrong) >= wanted or not (right or wrong)


def _training_tasks(config: Config, guard: EvalGuard, judge: Judge, seeds: Seeds) -> Iterator[Task]:
    """The user's prompts and tasks written from the corpus, in turn. None touches the eval."""
    rng = random.Random(seeds())
    prompts = read_prompts(config.prompts) if config.prompts.source else []
    shuffled = rng.sample(prompts, len(prompts))
    written = _written_tasks(config, guard, judge, rng, seeds) if config.corpus.source else iter(())
    seen = set()
    for task in chain.from_iterable(zip_longest(shuffled, written)):
        if task and task.id not in seen and not guard.touches(task.turns, *task.references):
            seen.add(task.id)
            yield task


def _written_tasks(config: Config, guard: EvalGuard, judge: Judge, rng: random.Random, seeds: Seeds) -> Iterator[Task]:
    """Tasks from the start of the corpus, which a finished run has left behind. They are written only as needed."""
    wanted = config.audit.tasks
    most = 2 * DRAWS * wanted  # about half of the written tasks are not grounded
    curate = config.curate.model_copy(update={"documents": max(config.curate.documents, most)})
    selection = Corpus(config.corpus, curate, guard).next(None, (), rounds_left=1)
    found = [passage.text for passage in selection.passages(curate.passage_chars)]
    # Each passage is asked about once before any is asked about again.
    chosen = (rng.sample(found, len(found)) * curate.questions)[:most]
    once = curate.model_copy(update={"questions": 1})
    for start in range(0, len(chosen), wanted):
        yield from write_tasks(judge, chosen[start : start + wanted], once, seeds("tasks", start))
