"""What the commands print about a run. Text from users and models is never read as markup or terminal codes."""

import sys
import textwrap
from typing import Any

import regex
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from handicate.evaluation.rule import in_common
from handicate.evaluation.statistics import compare, summarise
from handicate.records import Decision, Figures, ItemScore
from handicate.store.ledger import EvalPin, Ledger
from handicate.store.store import Store

_INTERNAL = {"reading", "signatures", "scores", "baseline_scores", "champion_scores", "chat_scores"}


def printable(text: str) -> str:
    return regex.sub(r"[^\P{Cc}\n\t]", "\ufffd", text)


def _interval(interval: tuple[float, float] | None) -> str:
    return "" if interval is None else f"[{interval[0]:+.3f}, {interval[1]:+.3f}]"


def _number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def describe(decision: Decision) -> str:
    text = f"{decision.outcome}: {decision.reason}."
    if decision.delta is not None:
        text += f" Delta {decision.delta:+.3f}, 95% interval {_interval(decision.interval)}."
    return printable(text)


def _base_and_champion(store: Store, ledger: Ledger) -> tuple[list[ItemScore], list[ItemScore]] | None:
    """Their saved scores on the same items of today's eval."""
    best = ledger.standing(ledger.champion) if ledger.champion else None
    if best is None:
        return None
    base, champion = in_common(store.scores(best.baseline_scores) or [], store.scores(best.scores) or [])
    return (base, champion) if base else None


def status_of(store: Store) -> dict[str, Any]:
    ledger, overall = store.ledger(), None
    if pair := _base_and_champion(store, ledger):
        result = compare(*pair)
        overall = {"delta": result.delta, "interval": result.interval}
        overall |= {"base": summarise(pair[0]), "champion": summarise(pair[1])}
    return {
        "baseline": ledger.baseline,
        "champion": ledger.champion,
        "evals": [_eval_status(ledger, pin) for pin in ledger.evals],
        "overall": overall,
        "exhausted": ledger.exhausted,
        "sealed": [look.model_dump(mode="json", exclude={"scores", "baseline_scores"}) for look in ledger.looks],
        "rounds": [result.model_dump(mode="json", exclude=_INTERNAL) for result in ledger.rounds],
    }


def _eval_status(ledger: Ledger, pin: EvalPin) -> dict[str, Any]:
    described = pin.model_dump(mode="json", include={"version", "after_round", "items", "digest", "unreviewed"})
    return described | {"baseline": ledger.baseline_on(pin.version)}


def print_table(table: Table) -> None:
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def show_rounds(store: Store) -> None:
    status = status_of(store)
    if not status["rounds"]:
        print("No round has finished yet.")
        return
    print_table(_rounds_table(store.ledger()))
    print(f"Champion: round {status['champion']}." if status["champion"] else "Champion: the base model.")
    if overall := status["overall"]:
        base, champion = overall["base"], overall["champion"]
        print(f"Against the base model: {overall['delta']:+.3f}, 95% interval {_interval(overall['interval'])}.")
        if "solved" in champion:
            print(f"The share of episodes solved went from {base['solved']:.2f} to {champion['solved']:.2f}.")
        else:
            print(_describe_answers(base, champion))
    if looks := store.ledger().looks:
        print(looks[-1].describe(len(looks)))
    if caveat := store.ledger().caveat:
        print(caveat)
    if status["exhausted"]:
        print("The corpus has run out: there is nothing left to learn from it.")


def _rounds_table(ledger: Ledger) -> Table:
    """Each version of the eval gets its own rows: the base model, the champion that it began with, and its rounds."""
    table = Table("round", "outcome", "score", "delta", "95% interval", "reason", box=box.SIMPLE_HEAD)
    for column in table.columns[:-1]:
        column.no_wrap = True
    table.columns[-1].overflow = "fold"
    for pin in ledger.evals:
        note = f"version {pin.version} of the eval, with {pin.items:,} items" if ledger.earlier_evals else ""
        table.add_row("base", "", _number(ledger.baseline_on(pin.version), ".3f"), "", "", note)
        if pin.start and pin.start.round:
            table.add_row(str(pin.start.round), "", f"{pin.start.score:.3f}", "", "", "the champion, scored again")
        for result in ledger.rounds:
            if result.eval_version == pin.version:
                figures = [_number(result.score, ".3f"), _number(result.delta, "+.3f"), _interval(result.interval)]
                cells = [str(result.round), result.outcome, *figures, result.reason]
                table.add_row(*(Text(printable(cell)) for cell in cells))
        table.add_section()
    return table


def _describe_answers(base: Figures, champion: Figures) -> str:
    text = f"Answers went from {base['words']:.1f} to {champion['words']:.1f} words."
    if "contains" in champion:
        text += f" The share that contain the reference went from {base['contains']:.2f} to {champion['contains']:.2f}."
    return text


def show_answers(store: Store) -> None:
    """Print three answers before and after: the largest gain, the median change and the worst one."""
    ledger = store.ledger()
    if (pair := _base_and_champion(store, ledger)) is None:
        return
    items = {item.id: item for item in store.eval_items(ledger)}
    rows = [(items[before.id], before, after) for before, after in zip(*pair, strict=True)]
    changed = sorted(
        (row for row in rows if row[1].answer != row[2].answer), key=lambda row: row[1].score - row[2].score
    )
    picks = {0: "best change", len(changed) // 2: "median change", len(changed) - 1: "worst change"} if changed else {}
    for index, title in picks.items():
        item, before, after = changed[index]
        print(f"\n{title.capitalize()} ({before.score:.2f} to {after.score:.2f})")
        lines = {
            "prompt": item.turns[-1].content,
            **({"expected": item.answers[0]} if item.answers else {}),
            "before": before.answer,
            "after": after.answer,
        }
        for name, text in lines.items():
            flat = text.replace("\n", "; ") if item.case else text  # an episode has a call on each line
            print(f"  {name:<9}{printable(textwrap.shorten(flat, 300))}")
