"""A model of the Llama or Qwen family as a GGUF file, written with llama.cpp's `gguf` library."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import torch

from handicate.errors import InputError
from handicate.models.loading import Codec

ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "qwen2": gguf.MODEL_ARCH.QWEN2, "qwen3": gguf.MODEL_ARCH.QWEN3}
_SPLIT_PROBE = "It'S 12345 km,\n\nsir.\n"
_SPLITTERS = {
    ("It", "'", "S", " 12345", " km", ",", "\n", "\n", "sir", ".", "\n"): "gpt-2",
    ("It", "'", "S", " ", "1", "2", "3", "4", "5", " km", ",", "\n", "\n", "sir", ".", "\n"): "smollm",
    ("It", "'S", " ", "1", "2", "3", "4", "5", " km", ",\n\n", "sir", ".\n"): "qwen2",
    ("It", "'S", " ", "123", "45", " km", ",\n\n", "sir", ".\n"): "llama-bpe",
}
"""llama.cpp's name for each way of splitting text before BPE, by what it makes of the probe."""


def check_supported(config: Any, tokenizer: Any) -> None:
    rope = (getattr(config, "rope_parameters", None) or {}).get("rope_type", "default")
    if config.model_type not in ARCHITECTURES:
        problem = f"is a {config.model_type} model"
    elif rope != "default" and (config.model_type, rope) != ("llama", "llama3"):
        problem = f"scales its positions by {rope}"
    elif config.hidden_act != "silu" or getattr(config, "use_sliding_window", False):
        problem = "differs from the rest of its family"
    elif _splitter(tokenizer) is None:
        problem = "has a tokenizer of another kind"
    else:
        return
    raise InputError(
        f"Handicate writes GGUF for Llama 3, SmolLM2, Qwen2 and Qwen3, and this base model {problem}. "
        "Clone llama.cpp, and give its convert_hf_to_gguf.py with --converter."
    )


def _splitter(tokenizer: Any) -> str | None:
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is None or backend.pre_tokenizer is None or type(backend.model).__name__ != "BPE":
        return None
    spans = [span for _, span in backend.pre_tokenizer.pre_tokenize_str(_SPLIT_PROBE)]
    return _SPLITTERS.get(tuple(_SPLIT_PROBE[start:end] for start, end in spans))


def write(path: Path, model: Any, codec: Codec, template: str, precision: str, *, adds_bos: bool) -> None:
    config = model.config
    architecture = ARCHITECTURES[config.model_type]
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_file_type(gguf.LlamaFileType["ALL_F32" if precision == "f32" else f"MOSTLY_{precision.upper()}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    _add_shape(writer, config)
    _add_vocabulary(writer, codec, config.vocab_size)
    writer.add_add_bos_token(adds_bos)
    writer.add_chat_template(template)
    for name, tensor in _tensors(model, architecture):
        kind = _kind_for(tensor, precision)
        writer.add_tensor(name, gguf.quantize(tensor.float().numpy(), kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _head_size(config: Any) -> int:
    return int(getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads)


def _add_shape(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_vocab_size(config.vocab_size)


def _add_vocabulary(writer: gguf.GGUFWriter, codec: Codec, size: int) -> None:
    """The tokens, padded to the number of embeddings, which may be larger."""
    tokenizer = codec.tokenizer
    texts = {index: text for text, index in tokenizer.get_vocab().items()}
    kinds = dict.fromkeys(texts, gguf.TokenType.NORMAL)
    for index, added in tokenizer.added_tokens_decoder.items():
        kinds[index] = gguf.TokenType.CONTROL if added.special else gguf.TokenType.USER_DEFINED
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_splitter(tokenizer) or "default")
    writer.add_token_list([texts.get(index, f"[PAD{index}]") for index in range(size)])
    writer.add_token_types([kinds.get(index, gguf.TokenType.UNUSED) for index in range(size)])
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_eos_token_id(codec.end_of_turn)
    if tokenizer.bos_token_id is not None:
        writer.add_bos_token_id(tokenizer.bos_token_id)


def _tensors(model: Any, architecture: gguf.MODEL_ARCH) -> Iterator[tuple[str, torch.Tensor]]:
    """The weights under llama.cpp's names. An output layer that is tied to the embeddings comes only once."""
    config = model.config
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    is_llama = architecture == gguf.MODEL_ARCH.LLAMA
    for key, parameter in model.named_parameters():
        tensor = parameter.detach()
        if is_llama and key.split(".")[-2] in ("q_proj", "k_proj"):  # llama.cpp interleaves the halves that rotate
            halves = tensor.unflatten(0, (-1, 2, _head_size(config) // 2))
            tensor = halves.transpose(1, 2).reshape(tensor.shape)
        name = names.get_name(key, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise InputError(f"GGUF has no place for the weight {key}. Give llama.cpp's converter with --converter.")
        yield name, tensor
    if config.rope_parameters.get("rope_type") == "llama3":
        exponents = torch.arange(0, _head_size(config), 2) / _head_size(config)
        unscaled = config.rope_parameters["rope_theta"] ** -exponents
        yield "rope_freqs.weight", unscaled / model.model.rotary_emb.inv_freq.float()


def _kind_for(tensor: torch.Tensor, precision: str) -> gguf.GGMLQuantizationType:
    """Norms and biases keep full precision. A matrix whose rows are not whole blocks cannot be quantized."""
    if tensor.ndim == 1:
        return gguf.GGMLQuantizationType.F32
    kind = gguf.GGMLQuantizationType[precision.upper()]
    block, _ = gguf.GGML_QUANT_SIZES[kind]
    return gguf.GGMLQuantizationType.F16 if tensor.shape[-1] % block else kind
