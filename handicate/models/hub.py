"""Finding a model, on disk or on the Hub, without loading it."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from handicate.errors import InputError, first_line
from handicate.outages import AwayError, Patience, away_by, away_in

T = TypeVar("T")
NO_REPLY = "no reply"


@dataclass(frozen=True)
class ModelRef:
    """A model that is known to exist: a local folder, or a repository on the Hub at one commit."""

    name: str
    revision: str | None
    """A Hub commit. None for a local folder."""
    setting: str
    """The config key that names the model, for errors."""
    remote_code: bool = False
    """Whether code from the model's repository may run."""


def resolve(name: str, revision: str | None, setting: str, remote_code: bool = False) -> ModelRef:
    """Check that a model exists, and pin it to a commit unless `revision` already does."""
    if Path(name).is_absolute():
        if not (Path(name) / "config.json").is_file():
            raise InputError(f"{setting}: {name} has no config.json. Give a model's folder or its name on the Hub.")
        return ModelRef(name, None, setting, remote_code)

    from huggingface_hub import hf_hub_download

    try:
        config = download(setting, lambda: hf_hub_download(name, "config.json", revision=revision))
    except (OSError, ValueError) as error:
        cause = first_line(error.__cause__ or error)
        raise InputError(
            f"{setting}: cannot find the model {name!r} on disk or on the Hub ({cause}). "
            "Check the name and the network. A gated or private model also needs HF_TOKEN."
        ) from None
    commit = Path(config).parent.name  # the Hub's cache names each snapshot's folder so
    return ModelRef(name, commit, setting, remote_code)


def download(setting: str, call: Callable[[], T]) -> T:
    """Make a call that may download from the Hub, and wait out any outage."""

    def once() -> T:
        with _watching_files() as latest:
            try:
                result = call()
            except Exception as error:  # the client passes on httpx's errors, which share no base class with its own
                away = away_in(error) or next(filter(None, latest.values()), None)
                if away:
                    raise away from None
                raise
        # With no network at all, a model that loaded from the cache is taken to be whole.
        for away in latest.values():
            if away and str(away) != NO_REPLY:
                raise away
        return result

    return Patience.with_storage(f"{setting}: the Hub").wait_out(once)


@contextmanager
def _watching_files() -> Iterator[dict[str, AwayError | None]]:
    """By URL, the outage that the latest request for a file met, if any.

    transformers takes such a file for one that does not exist, and would load a model without its chat template.
    """
    from huggingface_hub import get_session

    latest: dict[str, AwayError | None] = {}

    def note(url: object, away: AwayError | None) -> None:
        if "/resolve/" in str(url):
            latest[str(url)] = away

    ours: dict[str, Callable[[Any], None]] = {
        "request": lambda request: note(request.url, AwayError(NO_REPLY)),
        "response": lambda response: note(response.url, away_by(response)),
    }
    hooks = get_session().event_hooks
    for event, hook in ours.items():
        hooks[event].append(hook)
    try:
        yield latest
    finally:
        for event, hook in ours.items():
            hooks[event].remove(hook)


def has_weights(ref: ModelRef) -> bool:
    """Whether the model would load with no large download."""
    if ref.revision is None:
        return True

    from huggingface_hub import try_to_load_from_cache

    def cached(name: str) -> Path | None:
        path = try_to_load_from_cache(ref.name, name, revision=ref.revision)
        return Path(path) if isinstance(path, str) else None

    index = cached("model.safetensors.index.json")
    shards = json.loads(index.read_bytes())["weight_map"].values() if index else ["model.safetensors"]
    return all(map(cached, set(shards)))
