"""Everything that can be found wrong before training, cheapest first."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from handicate.config import Config
from handicate.config.schema import TrainConfig, is_function
from handicate.data.evals import count_unreviewed, eval_digest, same_eval
from handicate.data.prompts import read_prompts
from handicate.data.questions import as_task
from handicate.data.replay import read_replay
from handicate.data.sources import is_readable
from handicate.errors import InputError
from handicate.models.out_of_memory import CURE
from handicate.progress import log
from handicate.records import EvalItem, Figures, Task, Turn, digest
from handicate.resources import Resources
from handicate.rewards.function import UserFunction
from handicate.rewards.judge.pairs import read_pairs
from handicate.run import Run
from handicate.store.ledger import EvalPin, Ledger, PolicyPin
from handicate.store.settings import settings_to_record
from handicate.store.writer import Writer
from handicate.tasks.kinds import TaskKinds

_WRITTEN_TASK = Task(
    id="trial",
    turns=(Turn(role="user", content="What is the capital of France?"),),
    references=("Paris",),
    passage="Paris is the capital of France.",
)
"""Stands for what the judge will write from a corpus."""


def check_store(run: Run) -> None:
    """See that the config continues the run that the store holds."""
    run.store.check_usable()
    ledger = run.store.ledger()
    if ledger.eval:
        _check_same_eval(run.config, ledger.eval, run.configured_eval(), run.eval_items)
    check_same_policy(run.config, ledger)


def _check_same_eval(
    config: Config, pinned: EvalPin, configured: Sequence[EvalItem], frozen: Sequence[EvalItem]
) -> None:
    if [item for item in configured if item.case] != [item for item in frozen if item.case]:
        raise InputError(
            f"environment: its eval cases are not those that the run in {config.store} began with, so scores would "
            "not compare. Restore the environment's settings as they were, or make them the "
            "eval's next version with `handicate set-eval`."
        )
    if not same_eval(configured, frozen):
        raise InputError(
            f"{config.eval.source}: the eval has changed since this run began, so scores would not compare. "
            f"Make it the next version with `handicate set-eval`, or restore it from {config.store}/eval/"
            f"{pinned.file}.jsonl."
        )
    if pinned.sealed != config.eval.sealed:
        raise InputError(
            f"eval.sealed is {config.eval.sealed:g}, but this run began with {pinned.sealed:g}, "
            "and what a decision has seen cannot be sealed again. Set it back, or use `handicate set-eval`."
        )


def check_same_policy(config: Config, ledger: Ledger) -> None:
    """See that the store's adapters fit the config's model."""
    pinned = ledger.policy
    if pinned is None:
        return
    fixed: list[tuple[str, object, object]] = [("policy.model", pinned.model, config.policy.model)]
    if any(result.adapter for result in ledger.rounds):
        fixed.append(("train.lora_r", pinned.lora_r, config.train.lora_r))
        fixed.append(("train.lora_alpha", pinned.lora_alpha, config.train.lora_alpha))
    for key, was, given in fixed:
        if was != given:
            raise InputError(
                f"{key} is {given}, but the run in {config.store} uses {was}. Set it back, or use a new store."
            )


def check_data(run: Run, *, online: bool) -> Figures:
    """Read every local source through, and count what it holds. Remote sources are opened only if `online`."""
    config = run.config
    _ = run.eval_parts
    _ = run.resources.rubrics
    counts: Figures = {}
    for kind in run.kinds.configured.values():
        counts |= kind.check(online=online)
    if config.replay.source and is_readable(config.replay.source, online=online):
        counts["replay"] = len(read_replay(config.replay.source, run.guard))
    if config.audit.pairs:
        counts["pairs"] = len(read_pairs(config.audit.pairs))
    return counts


def check_functions(
    resources: Resources, eval_items: Sequence[EvalItem], *, online: bool
) -> list[tuple[UserFunction, Task]]:
    """Load the user's functions, and see that the rows have the columns that they need.

    Returns each function once, with a task to try it on.
    """
    config = resources.config
    trials: dict[str, tuple[UserFunction, Task]] = {}

    def check(name: str, setting: str, tasks: Sequence[Task], source: str | None) -> None:
        function = resources.scorers.function(name, setting)
        if tasks:
            function.check_columns(tasks[0], source)
            trials.setdefault(name, (function, tasks[0]))

    reward = config.reward.function or config.prompts.metric
    if is_function(reward):
        setting = "reward.function" if config.reward.function else "prompts.metric"
        if is_readable(config.prompts.source, online=online):
            check(reward, setting, read_prompts(config.prompts, keep_rows=True), config.prompts.source)
        else:
            check(reward, setting, [], None)
        if config.corpus.source and config.reward.function:
            check(reward, setting, [_WRITTEN_TASK], "a task that is written from the corpus")
    if is_function(config.eval.metric):
        tasks = [as_task(item, config.eval) for item in eval_items if item.row]
        check(config.eval.metric, "eval.metric", tasks, config.eval.source)
    return list(trials.values())


def check_judge(resources: Resources) -> None:
    """Get a real verdict. A server or a name that is wrong fails before any download."""
    config = resources.config
    if config.needs_judge:
        _ = resources.judge_backend if config.judge.url else resources.judge_ref
    _ = resources.policy_ref
    if config.policy.url:
        _check_policy_server(resources)
    if config.needs_judge:
        resources.within_memory(lambda: resources.judge_backend)


def _check_policy_server(resources: Resources) -> None:
    from handicate.models.engines.vllm.connection import client_for

    client_for(resources.config.policy).check_serves(resources.policy_ref.name)


def check_policy(run: Run) -> None:
    """Load the policy, and see that it has room for the eval and that training has what it asks for."""
    check_machine(run.config.train)
    plan = run.resources.plan
    if plan.fits:
        log.info("memory: %s", plan)
    else:
        log.warning("Memory may run out: at its limits, the smallest plan needs %s. %s", plan, CURE)
    run.resources.within_memory(lambda: run.resources.policy).use(run.champion())
    if run.config.policy.url:
        _ = run.resources.policy.engine  # which checks the server against the model
    check_room(run.config, run.kinds, run.eval_items, run.resources.policy.max_prompt_tokens)


def check_nodes(run: Run) -> None:
    nodes = run.config.train.nodes
    if nodes > 1 and run.nodes is None:
        raise InputError(f"train.nodes is {nodes}, which only the Kubeflow pipelines can run. Here, set it to 1.")


def check_machine(config: TrainConfig) -> None:
    import torch

    if 0 < torch.cuda.device_count() < config.gpus:
        raise InputError(f"train.gpus is {config.gpus}, but this machine has {torch.cuda.device_count()}. Lower it.")
    for name in config.report_to:
        if find_spec(name) is None:
            raise InputError(f"train.report_to: {name} is not installed. Run `pip install {name}`.")


def check_room(config: Config, kinds: TaskKinds, eval_items: Sequence[EvalItem], room: int) -> None:
    """See that the policy has room for every item of the eval."""
    for item in eval_items:
        task = as_task(item, config.eval)
        if not kinds.rollouts_for(task).fits(task):
            raise InputError(
                f"{config.eval.source}: item {item.id} is over the {room} tokens that the policy has room for. "
                "Shorten it, raise policy.max_prompt_tokens, or lower policy.max_new_tokens."
            )


def pin(resources: Resources, eval_items: Sequence[EvalItem], writer: Writer) -> None:
    """Copy the eval into the store and record the models' revisions, where that is not yet done."""
    config = resources.config
    ledger = writer.store.ledger()
    frozen = ledger.eval
    # A frozen eval changes only by gaining its rows' other columns, when its metric becomes a function.
    if frozen is None or (config.eval.reference_metric is None and writer.store.eval_items(ledger) != eval_items):
        file = writer.put("eval", eval_items)
        assert file is not None
        first = EvalPin(digest=eval_digest(eval_items), items=len(eval_items), file=file, sealed=config.eval.sealed)
        frozen = frozen.model_copy(update={"file": file}) if frozen else first
    judge_revisions = dict(ledger.judge_revisions)
    if config.needs_judge and not config.judge.url:
        judge_revisions[config.judge.model] = resources.judge_ref.revision
    judge_server = digest(config.judge.url) if config.judge.url else None
    writer.update(eval=frozen, judge_revisions=judge_revisions, judge_server=judge_server, **how_to_ask(resources))


def note_reviews(run: Run) -> None:
    """Record how many of the eval's rows are unreviewed. Passing a row as it stands makes no new version of it."""
    frozen = run.store.ledger().eval
    count = count_unreviewed(run.configured_eval())
    if frozen and frozen.unreviewed != count:
        run.writer.update(eval=frozen.model_copy(update={"unreviewed": count}))


def how_to_ask(resources: Resources) -> dict[str, Any]:
    """The ledger's fields that say how to load, prompt and score the run's adapters."""
    config = resources.config
    policy = PolicyPin(
        model=config.policy.model,
        revision=resources.policy_ref.revision,
        system_prompt=config.policy.system_prompt,
        max_new_tokens=config.policy.max_new_tokens,
        lora_r=config.train.lora_r,
        lora_alpha=config.train.lora_alpha,
    )
    return {"policy": policy, "settings": settings_to_record(config)}
