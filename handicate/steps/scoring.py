"""Scoring an adapter on the eval, once."""

from collections.abc import Sequence
from importlib.metadata import version

from handicate.agents.loading import files_digest
from handicate.evaluation.metrics import measure
from handicate.records import Adapter, EvalItem, ItemScore, digest
from handicate.run import Run


def scores(
    run: Run, adapter: Adapter | None, name: str, items: Sequence[EvalItem] | None = None
) -> tuple[str, list[ItemScore]]:
    """An adapter's results, saved under a key of everything that could change them. By default, on the whole eval."""
    from handicate.models.engines.choose import engine_name

    items = run.eval_items if items is None else items
    engine = engine_name(run.config.policy, run.hardware, lambda: run.policy.engine)
    config, frozen = run.config, run.store.ledger().eval
    key = digest(
        adapter and adapter.digest,
        frozen and frozen.file,
        [item.id for item in items],
        config.eval.metric,
        (config.policy.system_prompt, config.policy.max_new_tokens),
        config.environment.model_dump(include={"name", "max_turns", "max_tokens", "turn_tokens"}),
        files_digest(config.environment),
        (
            run.policy_ref.name,
            run.policy_ref.revision,
            run.hardware.name,
            engine,
            version("handicate"),
        ),
    )
    if saved := run.store.scores(key):
        return key, saved
    run.policy.use(adapter)
    asked, cases = [item for item in items if not item.case], [item for item in items if item.case]
    found = _answered(run, asked, f"scoring the {name}") + _played(run, cases, f"playing the {name}")
    by_id = {score.id: score for score in found}
    results = [by_id[item.id].model_copy(update={"group": item.group, "slice": item.slice}) for item in items]
    run.writer.put_scores(key, results)
    return key, results


def _answered(run: Run, items: Sequence[EvalItem], label: str) -> list[ItemScore]:
    return [
        ItemScore(
            id=item.id,
            score=measure(item.metric or run.config.eval.metric, answer, item.answers),
            contains=measure("contains", answer, item.answers),
            answer=answer,
        )
        for item, answer in zip(items, run.policy.answer([item.turns for item in items], label), strict=True)
    ]


def _played(run: Run, items: Sequence[EvalItem], label: str) -> list[ItemScore]:
    if not items:
        return []
    episodes = run.agent.play([run.agent.begin(item.case) for item in items if item.case], label=label)
    return [
        ItemScore(id=item.id, score=one.score, solved=one.solved, contains=one.solved, answer="\n".join(one.calls))
        for item, one in zip(items, episodes, strict=True)
    ]
