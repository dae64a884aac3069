"""A kept round as others get it, from `handicate export` or the Hub: PEFT's two files and a model card."""

import re
from itertools import groupby

import yaml

from handicate.records import Adapter
from handicate.store.ledger import Ledger, PolicyPin, Round
from handicate.store.store import Store


def release(store: Store, number: int, adapter: Adapter) -> dict[str, bytes]:
    return adapter.files | {"README.md": _model_card(store, number, adapter).encode()}


def front_matter(pin: PolicyPin, library: str) -> list[str]:
    tags = "lora, handicate" if library == "peft" else "handicate"
    base = [yaml.safe_dump({"base_model": pin.model}).strip()] if pin.revision else []  # the Hub refuses a local path
    return ["---", f"library_name: {library}", "pipeline_tag: text-generation", f"tags: [{tags}]", *base, "---"]


def _model_card(store: Store, number: int, adapter: Adapter) -> str:
    pin = store.ledger().policy
    assert pin is not None
    title = f"# A LoRA adapter for {as_text(pin.model)}"
    return "\n".join([*front_matter(pin, "peft"), title, "", *history(store, number, adapter), ""])


def history(store: Store, number: int, adapter: Adapter) -> list[str]:
    """The lines of a card that say how an adapter came about, and what it expects."""
    ledger = store.ledger()
    pin = ledger.policy
    assert pin is not None
    frozen = ledger.evals[ledger.rounds[number - 1].eval_version - 1]
    scores = store.scores(ledger.rounds[number - 1].scores)  # fewer than the eval's items if some are sealed
    lines = [
        f"Round {number} of a Handicate run. The SHA-256 of its config file, then its weights, is `{adapter.digest}`.",
        *([f"It was trained on revision `{pin.revision}` of the base model."] if pin.revision else []),
        "",
        f"Each round below continued the one above it. Scores are on {len(scores) if scores else 'the'} items "
        f"of the run's own eval (digest `{frozen.digest[:12]}`), which also chose the rounds to keep.",
        "",
        "| round | score | change | 95% interval |",
        "| --- | --- | --- | --- |",
        *_rows(ledger, number),
    ]
    if ledger.caveat:
        lines += ["", ledger.caveat]
    for count, look in enumerate(ledger.looks, 1):
        if look.champion == number:
            lines += ["", look.describe(count)]
    if pin.system_prompt:
        lines += ["", "It expects this system prompt:", "", *(f"    {line}" for line in pin.system_prompt.splitlines())]
    return lines


def as_text(name: str) -> str:
    """A name on one line, with nothing in it that Markdown or HTML would act on."""
    return re.sub(r"[\\`*_\[\]<>&#|~$]", r"\\\g<0>", " ".join(name.split()))


def _rows(ledger: Ledger, number: int) -> list[str]:
    """The rounds that led to this one, each under the base model's score on its version of the eval."""
    lineage = [ledger.rounds[index - 1] for index in ledger.lineage(number)]
    rows = []
    for version, rounds in groupby(lineage, lambda result: result.eval_version):
        mark = f", on version {version} of the eval" if ledger.earlier_evals else ""
        rows.append(f"| base model{mark} | {ledger.baseline_on(version):.3f} | | |")
        rows += map(_row, rounds)
    return rows


def _row(one: Round) -> str:
    interval = "{:+.3f} to {:+.3f}".format(*one.interval) if one.interval else ""
    return f"| {one.round} | {one.score:.3f} | {one.delta:+.3f} | {interval} |"
