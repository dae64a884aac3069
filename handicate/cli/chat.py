"""Talking to a stored run's adapter."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from handicate.cli.display import printable
from handicate.errors import InputError
from handicate.records import Adapter, Turn
from handicate.resources import Resources
from handicate.store.settings import stored_config
from handicate.store.store import Store


@dataclass(frozen=True)
class ChatOptions:
    """What the user asked for. None means what the run used."""

    number: int | None = None
    max_tokens: int | None = None
    remote_code: bool = False
    compare: bool = False
    corpus: str | None = None
    passages: int = 0
    system_prompt: str | None = None


@dataclass
class Speaker:
    """One model, with its own side of the conversation."""

    name: str
    adapter: Adapter | None
    history: list[Turn] = field(default_factory=list)


def converse(store: Store, prompt: str | None, options: ChatOptions) -> None:
    """Answer one prompt, or else each line of standard input in one conversation."""
    ledger = store.ledger()
    overrides = {
        "policy.engine": "transformers",  # starting a server takes longer than any answer
        "policy.max_prompt_tokens": sys.maxsize,
        "policy.trust_remote_code": options.remote_code,
        "policy.max_new_tokens": options.max_tokens,
        "policy.system_prompt": options.system_prompt,
        "corpus.source": options.corpus,
    }
    config = stored_config(store, ledger, {key: value for key, value in overrides.items() if value is not None})
    number = ledger.champion if options.number is None else options.number
    speakers = [Speaker(f"round {number}", store.round_adapter(ledger, number))]
    if options.compare:
        if not number:
            raise InputError("--compare sets a trained round beside the base model. Give a kept one with --round.")
        speakers.insert(0, Speaker("base", None))

    resources = Resources(config, lambda: ledger, "answer")
    library = None
    if options.passages:
        from handicate.tasks.open_book import Library

        library = Library(resources, options.passages)
    policy = resources.policy
    policy.use(speakers[0].adapter)
    for line in _lines() if prompt is None else [prompt]:
        question = Turn(role="user", content=line)
        asked = library.consult([question]) if library else [question]
        for speaker in speakers:
            if options.compare:
                policy.use(speaker.adapter)
            (answer,) = policy.answer([_within_context(resources, speaker.history, asked)])
            speaker.history += [question, Turn(role="assistant", content=answer)]
            label = f"{speaker.name}: " if options.compare else ""
            print(label + printable(answer), flush=True)


def _within_context(resources: Resources, history: Sequence[Turn], asked: Sequence[Turn]) -> list[Turn]:
    """The new turn, behind as many of the latest exchanges as fit."""
    policy = resources.policy
    turns = [*history, *asked]
    while not policy.fits(turns):
        if len(turns) == 1:
            raise InputError(f"The prompt and --max-tokens are over the model's {policy.codec.context} tokens.")
        del turns[:2]
    return turns


def _lines() -> Iterator[str]:
    while True:
        try:
            line = input("> " if sys.stdin.isatty() else "").strip()
        except EOFError:
            return
        if line:
            yield line
