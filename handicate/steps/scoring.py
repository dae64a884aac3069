"""Scoring an adapter on the eval, once."""

from collections.abc import Sequence
from importlib.metadata import version

from handicate.evaluation.metrics import measure
from handicate.records import Adapter, EvalItem, Score, digest
from handicate.run import Run


def scores(
    run: Run, adapter: Adapter | None, name: str, items: Sequence[EvalItem] | None = None
) -> tuple[str, list[Score]]:
    """An adapter's results, saved under a key of everything that could change them. By default, on the whole eval."""
    items = run.eval_items if items is None else items
    config, frozen = run.config, run.store.ledger().eval
    key = digest(
        adapter and adapter.digest,
        frozen and frozen.file,
        [item.id for item in items],
        config.eval.metric,
        (config.policy.system_prompt, config.policy.max_new_tokens),
        (
            run.policy_ref.name,
            run.policy_ref.revision,
            run.hardware.name,
            version("transformers"),
            version("handicate"),
        ),
    )
    if saved := run.store.scores(key):
        return key, saved
    run.policy.use(adapter)
    answers = run.policy.answer([item.turns for item in items], f"scoring the {name}")
    results = [
        Score(
            id=item.id,
            score=measure(item.metric or config.eval.metric, answer, item.answers),
            contains=measure("contains", answer, item.answers),
            answer=answer,
            group=item.group,
            slice=item.slice,
        )
        for item, answer in zip(items, answers, strict=True)
    ]
    run.writer.put_scores(key, results)
    return key, results
