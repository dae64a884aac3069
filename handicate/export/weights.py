"""Merging an adapter into its base model, and saving the result for transformers or for llama.cpp."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from handicate.errors import HandicateError, InputError, first_line
from handicate.export import gguf_file
from handicate.export.card import Written
from handicate.export.options import GGUF_FILE, Options
from handicate.export.turns import TurnFormat
from handicate.models.loading import NO_HUB_KERNELS, Codec
from handicate.progress import log
from handicate.store.ledger import PolicyPin

_DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


def write_weights(pin: PolicyPin, adapter_folder: Path, folder: Path, options: Options) -> Written:
    """`adapter_folder` is scratch space too."""
    is_gguf = options.format == "gguf"
    precision = options.precision or ("f16" if is_gguf else None)
    model, tokenizer = _load(pin, precision, options)
    log.info("merging the adapter into %s", pin.model)
    model = PeftModel.from_pretrained(model, adapter_folder).merge_and_unload()
    codec = Codec(tokenizer, model)
    model.generation_config.eos_token_id = sorted(codec.stops)
    if is_gguf:
        assert precision is not None
        _write_gguf(model, codec, pin, folder, precision, options.converter, adapter_folder / "merged")
    else:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    names = {dtype: name for name, dtype in _DTYPES.items()}
    return Written(precision or names[model.dtype], codec.template.has_system_role)


def _load(pin: PolicyPin, precision: str | None, options: Options) -> tuple[Any, Any]:
    """The base model on the CPU. A model that cannot become a GGUF file is refused before its weights are read."""
    given: dict[str, Any] = {"revision": pin.revision, "trust_remote_code": options.trust_code}
    dtype = "auto" if precision is None else _DTYPES.get(precision, torch.float16)
    try:
        tokenizer = AutoTokenizer.from_pretrained(pin.model, **given)
        if options.format == "gguf" and not options.converter:
            gguf_file.check_supported(AutoConfig.from_pretrained(pin.model, **given), tokenizer)
        return AutoModelForCausalLM.from_pretrained(pin.model, dtype=dtype, **given, **NO_HUB_KERNELS), tokenizer
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"Cannot load {pin.model}, the adapter's base model ({first_line(error)}).") from None


def _write_gguf(
    model: Any, codec: Codec, pin: PolicyPin, folder: Path, precision: str, converter: Path | None, scratch: Path
) -> None:
    tokenizer = codec.tokenizer
    turns = TurnFormat.of(codec.template, pin.system_prompt)
    bos = tokenizer.bos_token or ""
    adds_bos = bool(bos) and turns.opening.startswith(bos) and tokenizer.encode("a")[0] == tokenizer.bos_token_id
    stops = [tokenizer.decode([token]) for token in sorted(codec.stops)]
    modelfile = turns.modelfile(GGUF_FILE, pin.system_prompt, stops, added_bos=bos if adds_bos else "")
    (folder / "Modelfile").write_text(modelfile, encoding="utf-8", newline="\n")

    log.info("writing %s", GGUF_FILE)
    template = turns.jinja(with_tools=codec.template.source())
    if converter is None:
        gguf_file.write(folder / GGUF_FILE, model, codec, template, precision, adds_bos=adds_bos)
        return
    tokenizer.chat_template = template
    model.save_pretrained(scratch)
    tokenizer.save_pretrained(scratch)
    command = [
        sys.executable,
        str(converter),
        str(scratch),
        f"--outfile={folder / GGUF_FILE}",
        f"--outtype={precision}",
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode or not (folder / GGUF_FILE).is_file():
        last_line = (done.stderr.strip().splitlines() or ["it wrote no file"])[-1][:300]
        raise HandicateError(f"{converter} failed: {last_line}. See that its requirements are installed.")
