"""Trying a kept adapter, and taking it away."""

import sys
from collections.abc import Iterator
from pathlib import Path

from handicate.cli.display import printable
from handicate.config.schema import PolicyConfig
from handicate.errors import InputError
from handicate.models.hub import resolve
from handicate.records import Turn
from handicate.store.card import release
from handicate.store.folder import Folder
from handicate.store.store import Store


def converse(store: Store, prompt: str | None, number: int | None, max_tokens: int | None, remote_code: bool) -> None:
    ledger = store.ledger()
    if (pin := ledger.policy) is None:
        raise InputError(f"{store.root}: this run has not begun. Use `handicate run` first.")
    adapter = store.round_adapter(ledger, ledger.champion if number is None else number)

    from handicate.models.hardware import detect
    from handicate.models.policy import Policy

    config = PolicyConfig(
        model=pin.model,
        system_prompt=pin.system_prompt,
        max_new_tokens=max_tokens or pin.max_new_tokens,
        max_prompt_tokens=sys.maxsize,
    )
    ref = resolve(pin.model, pin.revision, "policy.model", remote_code)
    policy = Policy(ref, config, detect(), rank=pin.lora_r, alpha=pin.lora_alpha, seed=0)
    policy.use(adapter)
    turns: list[Turn] = []
    for line in _lines() if prompt is None else [prompt]:
        turns.append(Turn(role="user", content=line))
        while not policy.fits(turns):
            if len(turns) == 1:
                raise InputError(f"The prompt and --max-tokens are over the model's {policy.codec.context} tokens.")
            del turns[:2]
        turns.append(Turn(role="assistant", content=policy.answer([turns])[0]))
        print(printable(turns[-1].content), flush=True)


def _lines() -> Iterator[str]:
    while True:
        try:
            line = input("> " if sys.stdin.isatty() else "").strip()
        except EOFError:
            return
        if line:
            yield line


def export_adapter(store: Store, folder: Path, number: int | None) -> int:
    """Write the very bytes that the gate scored. Return their round."""
    ledger = store.ledger()
    number = ledger.champion if number is None else number
    if (adapter := store.round_adapter(ledger, number)) is None:
        raise InputError(f"{store.root}: that is the base model, which has no adapter. Give a kept round with --round.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder, so nothing was written. Give a new one.")
    for name, data in release(store, number, adapter).items():
        Folder(folder).write(name, data)
    return number
