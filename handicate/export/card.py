"""An export's model card: how it did, and the commands that serve it."""

import shlex
from typing import NamedTuple

from handicate.export.options import GGUF_FILE
from handicate.export.scoring import Check
from handicate.models.engines.vllm.process import RANKS
from handicate.records import Adapter
from handicate.store.card import as_text, front_matter, history
from handicate.store.ledger import PolicyPin
from handicate.store.store import Store

NAME = "my-model"


class Written(NamedTuple):
    """What the card needs to know of the weights that were written."""

    precision: str
    has_system_role: bool


def _serving(*commands: str) -> list[str]:
    return ["", "## Serving it", "", "In this folder:", "", *(f"    {command}" for command in commands)]


def serving_adapter(pin: PolicyPin) -> str:
    """What follows the adapter's own card."""
    base = [" ".join(pin.model.split()), *([f"--revision={pin.revision}"] if pin.revision else [])]
    rank = next((limit for limit in RANKS if limit >= pin.lora_r), pin.lora_r)
    command = f"vllm serve {shlex.join(base)} --enable-lora --max-lora-rank={rank} --lora-modules {NAME}=."
    return "\n".join([*_serving(command), "", "In Python, PEFT's `AutoPeftModelForCausalLM` loads the folder.", ""])


def whole_model(store: Store, number: int, adapter: Adapter, form: str, written: Written, check: Check) -> str:
    pin = store.ledger().policy
    assert pin is not None
    is_gguf = form == "gguf"
    lines = [
        *front_matter(pin, "gguf" if is_gguf else "transformers"),
        f"# {as_text(pin.model)}, trained by Handicate",
        "",
        f"The base model with a LoRA adapter merged in, at {written.precision}. {as_text(str(check))}",
    ]
    if is_gguf:
        lines += _serving(
            f"llama-server -m {GGUF_FILE} --jinja --temp 0",
            f"ollama create {NAME} -f Modelfile && ollama run {NAME}",
        )
        if pin.system_prompt:
            lines += ["", "Both add the system prompt below to a request that has none."]
    else:
        lines += _serving(f"vllm serve . --served-model-name {NAME}")
        if pin.system_prompt:
            place = "as a system message" if written.has_system_role else "and a blank line before the first question"
            lines += ["", f"Send the system prompt below {place}."]
    lines += ["", "## The adapter", "", *history(store, number, adapter)]
    return "\n".join(lines) + "\n"
