"""Reading the eval, and telling whether it is still the one that a store froze."""

from collections import defaultdict
from collections.abc import Sequence

from handicate.config.schema import EvalConfig, SourceConfig
from handicate.data.questions import QuestionReader, content_of, limited_rows, with_every_column
from handicate.data.sources import Source
from handicate.errors import InputError
from handicate.records import EvalItem, digest


def read_eval(config: EvalConfig, reward_function: str | None = None) -> list[EvalItem]:
    """The eval's items. Rows need an answer only under a metric that compares with one."""
    compares = config.reference_metric is not None
    reader = QuestionReader(config, "eval", keep_rows=not compares)
    needs = [reader.prompt, reader.answer] if compares else [reader.prompt]
    source = Source(SourceConfig(source=config.source), needs, "eval.source")
    items: dict[str, EvalItem] = {}
    try:
        for number, row in enumerate(limited_rows(source), 1):
            item = reader.item(row, number, needs_answer=compares)
            if item.metric and not item.answers:
                raise row.missing(reader.answer)
            if item.unreviewed and not config.allow_unreviewed:
                raise InputError(
                    f"{row.place}: a model wrote this row, and it is not reviewed. Mend or delete each such row, "
                    "and set its `reviewed` to true. To use a draft as it is, set eval.allow_unreviewed."
                )
            if items.setdefault(item.id, item) is not item:
                raise InputError(f"{row.place}: the id {item.id!r} is used twice. Give each row its own, or none.")
    except InputError as error:
        if reward_function and str(error).endswith("Set eval.answer_column."):
            raise InputError(f"{error} Or, to need no answers, set eval.metric to {reward_function}.") from None
        raise
    return with_every_column(list(items.values()))


def count_unreviewed(items: Sequence[EvalItem]) -> int:
    return sum(item.unreviewed for item in items)


def eval_digest(items: Sequence[EvalItem]) -> str:
    """A hash of the prompts and answers alone, whatever their file format and order."""
    return digest(sorted(map(content_of, items)))


def same_eval(first: Sequence[EvalItem], second: Sequence[EvalItem]) -> bool:
    """Whether the two would decide every round alike. Whole rows count where both have them."""
    by_rows = _has_rows(first) and _has_rows(second)

    def fingerprints(items: Sequence[EvalItem]) -> list[str]:
        return sorted(digest(_fingerprint(item), item.row if by_rows else None) for item in items)

    return fingerprints(first) == fingerprints(second)


def with_rows_from(configured: Sequence[EvalItem], frozen: Sequence[EvalItem]) -> list[EvalItem]:
    """The frozen eval with the rows that a function needs, for a run that began with a built-in metric."""
    if _has_rows(frozen) or not _has_rows(configured) or not same_eval(configured, frozen):
        return list(frozen)
    twins: defaultdict[str, list[EvalItem]] = defaultdict(list)
    for item in configured:
        twins[_fingerprint(item)].append(item)
    return [item.model_copy(update={"row": twins[_fingerprint(item)].pop(0).row}) for item in frozen]


def _has_rows(items: Sequence[EvalItem]) -> bool:
    return any(item.row for item in items)


def _fingerprint(item: EvalItem) -> str:
    return digest(content_of(item), item.metric, item.group, item.slice)
