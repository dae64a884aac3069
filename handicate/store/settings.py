"""The settings that a store remembers, so that its adapters can be scored and asked without the run's config."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from pydantic import JsonValue, ValidationError

from handicate.config import Config
from handicate.config.load import SECTIONS
from handicate.errors import InputError
from handicate.store.ledger import Ledger
from handicate.store.store import LEDGER, DamagedError, Store

RECORDED = (
    "policy.max_prompt_tokens",
    "policy.quantize",
    "policy.fast_paths",
    "eval.metric",
    "eval.prompt_column",
    "eval.answer_column",
    "corpus.source",
    "corpus.config",
    "corpus.split",
    "corpus.text_column",
    "environment.name",
    "environment.level",
    "environment.outputs",
    "environment.options",
    "environment.scenarios",
    "environment.tiers",
    "environment.max_turns",
    "environment.max_tokens",
    "environment.turn_tokens",
    "reward.max_unscored",
)
"""Only these are read back, so a ledger cannot name a server or allow remote code."""


def settings_to_record(config: Config) -> dict[str, JsonValue]:
    everything = config.model_dump(mode="json")
    recorded = {}
    for key in RECORDED:
        section, _, name = key.partition(".")
        recorded[key] = everything[section][name]
    return recorded


def stored_config(store: Store, ledger: Ledger, overrides: Mapping[str, object]) -> Config:
    """A config that is good for loading and scoring the store's adapters, but not for training."""
    pin = ledger.policy
    if pin is None:
        raise InputError(f"{store.root}: this run has not begun. Use `handicate run` first.")
    pinned = {
        "policy.model": pin.model,
        "policy.system_prompt": pin.system_prompt,
        "policy.max_new_tokens": pin.max_new_tokens,
        "train.lora_r": pin.lora_r,
        "train.lora_alpha": pin.lora_alpha,
    }
    recorded = {key: value for key, value in ledger.settings.items() if key in RECORDED}
    values: defaultdict[str, dict[str, object]] = defaultdict(dict)
    for key, value in {**pinned, **recorded, **overrides}.items():
        section, _, name = key.partition(".")
        values[section][name] = value
    try:
        sections: dict[str, Any] = {name: SECTIONS[name].model_validate(given) for name, given in values.items()}
    except ValidationError:
        raise DamagedError(store, LEDGER) from None
    return Config.model_construct(store=str(store.root), **sections)
