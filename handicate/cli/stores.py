"""The commands that work on a stored run."""

from pathlib import Path
from typing import Annotated

import typer

from handicate.cli import options
from handicate.cli.options import AsJson, ConfigFile, Corpus, KeptRound, Overrides, Passages, StoreAddress
from handicate.errors import InputError


def chat(
    store: StoreAddress,
    prompt: Annotated[str | None, typer.Argument(help="Without it, each line of input is a turn.")] = None,
    number: KeptRound = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="Default: the run's policy.max_new_tokens.")] = None,
    remote_code: Annotated[
        bool, typer.Option("--trust-remote-code", help="Let code from the base model's repository run.")
    ] = False,
    compare: Annotated[bool, typer.Option("--compare", help="Show the base model's answer too.")] = False,
    retrieve: Annotated[bool, typer.Option("--retrieve", help="Put the corpus's best passages in the prompt.")] = False,
    corpus: Corpus = None,
    passages: Passages = None,
    system_prompt: Annotated[str | None, typer.Option(help="In place of the run's. An empty one means none.")] = None,
) -> None:
    """Talk to the champion."""
    from handicate.cli.chat import ChatOptions, converse
    from handicate.config.load import locate
    from handicate.store.store import Store

    asked = ChatOptions(
        number=number,
        max_tokens=max_tokens,
        remote_code=remote_code,
        compare=compare,
        system_prompt=system_prompt,
        corpus=locate("corpus.source", corpus, "--corpus"),
        passages=options.passages_to_retrieve(retrieve, corpus, passages),
    )
    converse(Store.existing(store), prompt, asked)


def rollback(
    store: StoreAddress, to: Annotated[int, typer.Option(help="A kept round, or 0 for the base model.")]
) -> None:
    """Make an earlier round the champion. The ledger keeps every round."""
    from handicate.store.store import Store
    from handicate.store.writer import writing

    with writing(Store.existing(store)) as writer:
        writer.roll_back(to)
    print(f"The champion is now {f'round {to}' if to else 'the base model'}.")
    if any(one.commit for one in writer.store.ledger().rounds):
        print(f"The Hub is unchanged{' until `handicate push`' if to else ', and still serves the last adapter'}.")


def export(
    store: StoreAddress,
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    number: KeptRound = None,
    form: Annotated[str, typer.Option("--format", metavar="NAME", help="adapter, merged or gguf.")] = "adapter",
    precision: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="f32, f16, bf16, or for gguf q8_0. Default: the base model's, or f16 for gguf."
        ),
    ] = None,
    converter: Annotated[
        Path | None, typer.Option(metavar="FILE", help="llama.cpp's convert_hf_to_gguf.py, for other model families.")
    ] = None,
    score: Annotated[bool, typer.Option(help="Score a merged or gguf model on the eval.")] = True,
    trust_code: Annotated[
        bool, typer.Option("--trust-remote-code", help="Let code that the store or the base model names run.")
    ] = False,
) -> None:
    """Write the champion as a PEFT adapter, a merged model, or a GGUF file for llama.cpp and Ollama."""
    from handicate.cli.display import printable
    from handicate.export.export import export as write_export
    from handicate.export.options import Options
    from handicate.stopping import ending_cleanly
    from handicate.store.store import Store

    asked = Options(form, number, precision, converter, score, trust_code)
    opened = Store.existing(store)
    with ending_cleanly():
        done = write_export(opened, folder, asked)
    what = {"adapter": "the adapter", "merged": "the merged model", "gguf": "the GGUF file"}[form]
    print(f"Wrote {what} of round {done.round} to {folder}. Its README.md has the commands that serve it.")
    if done.check:
        print(printable(f"{done.check} {opened.ledger().caveat}".strip()))


def push(config_file: ConfigFile, overrides: Overrides = None) -> None:
    """Bring publish.repo on the Hub up to the champion."""
    from handicate.config import load_config
    from handicate.store.hub import Repo
    from handicate.store.store import Store
    from handicate.store.writer import writing

    config = load_config(config_file, overrides or [])
    if config.publish.repo is None:
        raise InputError(f"{config_file}: publish.repo is not set. Set it there, or add --set publish.repo=OWNER/NAME.")
    with writing(Store.existing(config.store)) as writer:
        if not (champion := writer.store.ledger().champion):
            raise InputError(f"{config.store}: the champion is the base model, which has no adapter to push.")
        Repo(config.publish.repo, config.publish.private).push(writer)
    print(f"{config.publish.repo} has round {champion} on its main branch.")


def verify(store: StoreAddress, as_json: AsJson = False) -> None:
    """Check every hash, and list what the store should not hold. Exits with 1 on a finding."""
    from handicate.cli.display import printable
    from handicate.store import verify as checks
    from handicate.store.store import Store

    result = checks.verify(Store.existing(store))
    if as_json:
        print(result.model_dump_json(indent=2))
    else:
        for finding in result.findings:
            print(printable(f"{finding.path}: {finding.problem}"))
        if result.in_progress:
            print(f"A writer holds the lease, so the files of round {result.in_progress} are allowed.")
        print(f"Checked {result.checked} file(s): {len(result.findings) or 'no'} finding(s).")
    raise typer.Exit(0 if result.passed else 1)


def clean(store: StoreAddress) -> None:
    """Delete all raw data in the store, and any adapter or other file that its ledger does not name."""
    from handicate.store import cleaning
    from handicate.store.store import Store

    deleted = cleaning.clean(Store.existing(store))
    print(f"Deleted {', '.join(deleted)}." if deleted else "There was nothing to delete.")


COMMANDS = (chat, rollback, export, push, verify, clean)
