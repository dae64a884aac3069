"""Everything that can be found wrong before training, cheapest first."""

from importlib.util import find_spec
from pathlib import Path

from handicate.data.corpus import Corpus
from handicate.data.questions import eval_digest, read_prompts, same_eval
from handicate.data.replay import read_replay
from handicate.errors import InputError
from handicate.evaluation.sealed import split
from handicate.records import Figures
from handicate.rewards.judge.pairs import read_pairs
from handicate.run import Run
from handicate.store.ledger import EvalPin, PolicyPin


def check_store(run: Run) -> None:
    """The config must continue the run that the store holds."""
    config, store = run.config, run.store
    store.check_usable()
    ledger = store.ledger()
    if ledger.eval:
        now, frozen = run.configured_eval(), run.eval_items
        if [item for item in now if item.case] != [item for item in frozen if item.case]:
            raise InputError(
                f"environment: its eval cases are not those that the run in {store.root} began with, so scores would "
                "not compare. Restore environment.name, .scenarios, .tiers and .eval_variants, or use a new store."
            )
        if not same_eval(now, frozen):
            raise InputError(
                f"{config.eval.source}: the eval has changed since this run began, so scores would not compare. "
                f"Restore it (the run's copy is {store.root}/eval/{ledger.eval.file}.jsonl), or use a new store."
            )
        if ledger.eval.sealed != config.eval.sealed:
            raise InputError(
                f"eval.sealed is {config.eval.sealed:g}, but this run began with {ledger.eval.sealed:g}, "
                "and what a decision has seen cannot be sealed again. Set it back, or use a new store."
            )
    if pinned := ledger.policy:
        fixed = [("policy.model", pinned.model, config.policy.model)]
        if any(one.adapter for one in ledger.rounds):
            fixed += [("train.lora_r", str(pinned.lora_r), str(config.train.lora_r))]
            fixed += [("train.lora_alpha", str(pinned.lora_alpha), str(config.train.lora_alpha))]
        for key, was, given in fixed:
            if was != given:
                raise InputError(
                    f"{key} is {given}, but the run in {store.root} uses {was}. Set it back, or use a new store."
                )


def check_data(run: Run, *, online: bool) -> Figures:
    """Read every local source through, and count what it holds. Sources on the Hub are opened only if `online`."""
    config, guard = run.config, run.guard
    _ = run.rubrics, split(run.eval_items, config.eval.sealed)

    def wanted(source: str | None) -> bool:
        return source is not None and (online or Path(source).is_absolute())

    counts: Figures = {}
    if wanted(config.corpus.source):
        for key, inner in (("store", config.store), ("eval.source", config.eval.source)):
            if inner and inner.startswith(f"{config.corpus.source}".rstrip("/") + "/"):
                raise InputError(f"{key} lies inside corpus.source, so it would be read as training text. Move it out.")
        if documents := Corpus(config.corpus, config.curate, guard).check():
            counts["documents"] = documents
    if wanted(config.prompts.source):
        counts["prompts"] = sum(not guard.touches(task.turns) for task in read_prompts(config.prompts))
        if not counts["prompts"]:
            raise InputError(f"{config.prompts.source}: every prompt is in the eval too. Train on other prompts.")
    if config.replay.source and wanted(config.replay.source):
        counts["replay"] = len(read_replay(config.replay.source, guard))
    if config.audit.pairs:
        counts["pairs"] = len(read_pairs(config.audit.pairs))
    if config.environment.name:
        counts["scenarios"] = len(run.environment.scenarios())
    return counts


def check_judge(run: Run) -> None:
    """Get a real verdict. A server or a name that is wrong fails before any download."""
    if run.config.needs_judge:
        _ = run.backend if run.config.judge.url else run.judge_ref
    _ = run.policy_ref
    if run.config.needs_judge:
        _ = run.backend


def check_policy(run: Run) -> None:
    """Load the policy, and see that it has room for the eval and that training has what it asks for."""
    import torch

    config = run.config.train
    if 0 < torch.cuda.device_count() < config.gpus:
        raise InputError(f"train.gpus is {config.gpus}, but this machine has {torch.cuda.device_count()}. Lower it.")
    for name in config.report_to:
        if find_spec(name) is None:
            raise InputError(f"train.report_to: {name} is not installed. Run `pip install {name}`.")
    run.policy.use(run.champion())
    for item in run.eval_items:
        if item.case:
            run.agent.begin(item.case)
        elif not run.policy.fits(item.turns):
            raise InputError(
                f"{run.config.eval.source}: item {item.id} is over the {run.policy.max_prompt_tokens} tokens that the "
                "policy has room for. Shorten it, raise policy.max_prompt_tokens, or lower policy.max_new_tokens."
            )


def pin(run: Run) -> None:
    """Copy the eval into the store and record the models' revisions, where that is not yet done."""
    config, ledger = run.config, run.store.ledger()
    frozen = ledger.eval
    if frozen is None:
        file = run.writer.put("eval", run.eval_items)
        assert file is not None
        frozen = EvalPin(
            digest=eval_digest(run.eval_items), items=len(run.eval_items), file=file, sealed=config.eval.sealed
        )
    policy = PolicyPin(
        model=config.policy.model,
        revision=run.policy_ref.revision,
        system_prompt=config.policy.system_prompt,
        max_new_tokens=config.policy.max_new_tokens,
        lora_r=config.train.lora_r,
        lora_alpha=config.train.lora_alpha,
    )
    judge = {config.judge.model: run.judge_ref.revision} if config.needs_judge and not config.judge.url else {}
    run.writer.update(eval=frozen, policy=policy, judge_revisions=ledger.judge_revisions | judge)
