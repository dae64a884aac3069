"""From a store to the page. It reads what lasts of a run, and so never a round's raw data."""

import base64
import hashlib
import math
from functools import cache, lru_cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from handicate.evaluation.rule import in_common
from handicate.evaluation.sensitivity import sensitivity
from handicate.records import EvalItem, ItemScore
from handicate.report import charts, results, work
from handicate.store.store import Store

ROUNDS_WITH_ANSWERS = 5


def render(store: Store) -> str:
    ledger = store.ledger()

    @cache
    def items(version: int) -> dict[str, EvalItem]:
        return {item.id: item for item in store.get("eval", ledger.evals[version - 1].file, EvalItem)}

    @lru_cache(maxsize=4)
    def saved(key: str | None) -> list[ItemScore]:
        return (store.scores(key) if key else None) or []

    def paired(before: str | None, after: str | None) -> tuple[list[ItemScore], list[ItemScore]]:
        first, second = in_common(saved(before), saved(after))
        return first, second

    scored = [result for result in ledger.rounds if result.scores]
    # While the base model is the champion, the last candidate is what there is to look at.
    shown = ledger.champion_round or (scored[-1] if scored else None)
    # A champion from before the eval last changed has newer results than those of its own round.
    latest = ledger.standing(ledger.champion) if ledger.champion else None
    keys = latest or shown
    version = shown.eval_version if shown and not latest else ledger.eval_version
    pair = paired(keys.baseline_scores, keys.scores) if keys else ([], [])
    by_round = []
    for result in reversed(scored[-ROUNDS_WITH_ANSWERS:]):
        if result is not shown or result.parent or result.eval_version != version:
            sides = paired(results.opponent(ledger, result), result.scores)
            by_round.append((result, results.answers(items(result.eval_version), *sides, limit=5)))
    look = ledger.looks[-1] if ledger.looks else None
    sealed_answers = None
    if look:
        sides = paired(look.baseline_scores, look.scores)
        sealed_answers = results.answers(items(look.eval_version), *sides, limit=20)
    decided_on = pair[0] or (saved(ledger.rounds[-1].baseline_scores) if ledger.rounds else [])

    style = files("handicate.report").joinpath("templates/style.css").read_text(encoding="utf-8")
    page = _environment().get_template("page.html")
    return page.render(
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        ledger=ledger,
        shown=shown,
        shown_score=keys and keys.score,
        shown_version=version,
        overall=results.overall(*pair),
        warning=sensitivity(decided_on) if decided_on else None,
        score_chart=charts.scores(ledger),
        slices=results.slices(*pair),
        answers=results.answers(items(version), *pair, limit=50) if keys else None,
        by_round=[(result, found) for result, found in by_round if found],
        sealed_answers=sealed_answers,
        chats=results.chats(*(saved(shown.chat_scores.get(name)) for name in ("base", "candidate"))) if shown else [],
        retention=results.retention(ledger),
        curves=charts.curves(ledger.rounds),
        funnel=work.funnel(ledger.rounds),
        seconds=work.seconds(ledger.rounds),
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("handicate.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        score=lambda value: _number(value, ".3f"),
        signed=lambda value: _number(value, "+z.3f"),
        figure=lambda value: _number(value, ",.0f" if isinstance(value, int) or abs(value) >= 1000 else ".4g"),
        share=lambda value: _number(value, ".0%"),
        duration=_duration,
        clip=_clip,
    )
    return environment


def _number(value: float | None, form: str) -> str:
    return format(value, form).replace("-", "\u2212") if value is not None and math.isfinite(value) else "\u2013"


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f}\xa0s"
    return f"{seconds / 60:.1f}\xa0min" if seconds < 6000 else f"{seconds / 3600:.1f}\xa0h"


def _clip(text: str, limit: int = 1000) -> str:
    """Both ends, since a long prompt's question usually comes last."""
    if len(text) <= limit + 50:
        return text
    return f"{text[: limit // 2]} [\u2026 {len(text) - limit:,} characters \u2026] {text[-(limit // 2) :]}"
