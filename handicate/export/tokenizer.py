"""Copying the base model's tokenizer, without loading it."""

import shutil
from pathlib import Path

from handicate.errors import first_line
from handicate.progress import log
from handicate.store.ledger import PolicyPin

FILES = [
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "chat_template.jinja",
]


def copy_tokenizer(pin: PolicyPin, folder: Path) -> None:
    """An adapter is still worth having where the base model is out of reach, so that is only a warning."""
    try:
        source = _base_folder(pin)
        found = [source / name for name in FILES if (source / name).is_file()]
        cause = "it has no tokenizer files"
    except (OSError, ValueError) as error:
        found = []
        cause = first_line(error)
    for file in found:
        shutil.copyfile(file, folder / file.name)
    if not found:
        log.warning("The tokenizer is left out, as %s cannot be read (%s).", pin.model, cause)


def _base_folder(pin: PolicyPin) -> Path:
    if Path(pin.model).is_absolute():
        return Path(pin.model)

    from huggingface_hub import snapshot_download, try_to_load_from_cache

    cached = try_to_load_from_cache(pin.model, "tokenizer_config.json", revision=pin.revision)
    if isinstance(cached, str):
        return Path(cached).parent
    return Path(snapshot_download(pin.model, revision=pin.revision, allow_patterns=FILES))
